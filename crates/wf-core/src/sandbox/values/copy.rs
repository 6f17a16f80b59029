//! The copy that the client makes of a value as it leaves a script. Only plain data gets across: a `Map` or a `Date`
//! arrives as `{}`.

use rquickjs::convert::Coerced;
use rquickjs::{Array, Exception, Function, Object, Result, Value, qjs};
use rustc_hash::FxHashMap;

use super::{Name, Names, context_of, define, owned};
use crate::sandbox::STACK_MARGIN;

/// `check_length` is given each array with more than `most_items`, and is to throw.
pub(in crate::sandbox) fn copy<'js>(
    value: Value<'js>,
    most_items: f64,
    check_length: Function<'js>,
) -> Result<Value<'js>> {
    let prototype_name = Name::new(&value, "__proto__")?;
    Copier { most_items, check_length, prototype_name: prototype_name.1, copies: FxHashMap::default() }
        .copy(value.clone())
}

struct Copier<'js> {
    most_items: f64,
    check_length: Function<'js>,
    prototype_name: qjs::JSAtom,
    /// By the original, so that what was shared stays shared.
    copies: FxHashMap<Object<'js>, Object<'js>>,
}

impl<'js> Copier<'js> {
    fn copy(&mut self, value: Value<'js>) -> Result<Value<'js>> {
        if !value.is_object() {
            return Ok(value);
        }
        if value.is_function() {
            return Ok(Value::new_undefined(value.ctx().clone()));
        }
        let original = Object::from_value(value)?;
        if let Some(copy) = self.copies.get(&original) {
            return Ok(copy.clone().into_value());
        }
        if stacker::remaining_stack().is_some_and(|left| left < STACK_MARGIN) {
            return Err(Exception::throw_range(original.ctx(), "Maximum call stack size exceeded"));
        }
        let copy = if is_array(&original)? { self.copy_items(&original)? } else { self.copy_fields(&original)? };
        Ok(copy.into_value())
    }

    fn copy_items(&mut self, original: &Object<'js>) -> Result<Object<'js>> {
        let Coerced::<f64>(length) = original.get("length")?;
        if length > self.most_items {
            self.check_length.call::<_, ()>((original.clone(),))?;
        }
        let copy = Array::new(original.ctx().clone())?;
        self.copies.insert(original.clone(), copy.as_object().clone());
        for index in 0..length as u32 {
            copy.set(index as usize, self.copy(original.get(index)?)?)?;
        }
        Ok(copy.into_object())
    }

    fn copy_fields(&mut self, original: &Object<'js>) -> Result<Object<'js>> {
        let copy = Object::new(original.ctx().clone())?;
        self.copies.insert(original.clone(), copy.clone());
        let names = Names::of(original)?;
        for name in names.iter() {
            // SAFETY: `names` keeps the atom alive, and the value that is read is ours.
            let field = unsafe { owned(original, qjs::JS_GetProperty(context_of(original), original.as_raw(), name))? };
            if !field.is_function() && name != self.prototype_name {
                // SAFETY: as above.
                unsafe { define(&copy, name, &self.copy(field)?)? };
            }
        }
        Ok(copy)
    }
}

/// As `Array.isArray`, which looks through a proxy.
fn is_array(object: &Object<'_>) -> Result<bool> {
    let mut value = object.as_value().clone();
    while value.is_proxy() {
        // SAFETY: it is a proxy, and the target that is returned is ours.
        value = unsafe { owned(object, qjs::JS_GetProxyTarget(context_of(object), value.as_raw()))? };
    }
    Ok(value.is_array())
}
