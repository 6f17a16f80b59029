//! Results on their way through a script: parsed, written into the next prompt, and copied out of a fan-out.
//!
//! With results of 10 KB these three are most of a replay, and QuickJS takes two or three times as long for each.

mod copy;
mod parse;
mod stringify;
#[cfg(test)]
mod tests;

use rquickjs::{Error, Object, Result, Value, qjs};

pub(super) use copy::copy;
pub(super) use parse::parse;
pub(super) use stringify::stringify_plain;

/// The names of an object's own enumerable properties, in the order of `Object.keys`.
struct Names<'a, 'js> {
    object: &'a Object<'js>,
    table: *mut qjs::JSPropertyEnum,
    count: u32,
}

impl<'a, 'js> Names<'a, 'js> {
    fn of(object: &'a Object<'js>) -> Result<Self> {
        let (mut table, mut count) = (std::ptr::null_mut(), 0);
        let flags = (qjs::JS_GPN_STRING_MASK | qjs::JS_GPN_ENUM_ONLY) as _;
        // SAFETY: the object is live, and `drop` frees the table.
        let status =
            unsafe { qjs::JS_GetOwnPropertyNames(context_of(object), &mut table, &mut count, object.as_raw(), flags) };
        if status < 0 { Err(Error::Exception) } else { Ok(Self { object, table, count }) }
    }

    /// Each is valid for as long as `self` is.
    fn iter(&self) -> impl Iterator<Item = qjs::JSAtom> {
        // SAFETY: the table has `count` entries.
        (0..self.count as usize).map(|offset| unsafe { (*self.table.add(offset)).atom })
    }
}

impl Drop for Names<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: the table came from this context, and is not used again.
        unsafe { qjs::JS_FreePropertyEnum(context_of(self.object), self.table, self.count) }
    }
}

fn context_of(value: &Value<'_>) -> *mut qjs::JSContext {
    value.ctx().as_raw().as_ptr()
}

/// Takes over a value that QuickJS has just returned.
///
/// # Safety
///
/// `raw` must be owned by the caller, and be of `sibling`'s context.
unsafe fn owned<'js>(sibling: &Value<'js>, raw: qjs::JSValue) -> Result<Value<'js>> {
    unsafe {
        if qjs::JS_IsException(raw) { Err(Error::Exception) } else { Ok(Value::from_raw(sibling.ctx().clone(), raw)) }
    }
}

/// Gives an object a property of its own, whatever its prototype has under that name.
///
/// # Safety
///
/// `name` must be a live atom.
unsafe fn define<'js>(object: &Object<'js>, name: qjs::JSAtom, value: &Value<'js>) -> Result<()> {
    let ctx = context_of(object);
    let status = unsafe {
        let value = qjs::JS_DupValue(ctx, value.as_raw());
        qjs::JS_DefinePropertyValue(ctx, object.as_raw(), name, value, qjs::JS_PROP_C_W_E as _)
    };
    if status < 0 { Err(Error::Exception) } else { Ok(()) }
}

/// An atom that is held until this is dropped.
struct Name<'a, 'js>(&'a Value<'js>, qjs::JSAtom);

impl<'a, 'js> Name<'a, 'js> {
    /// `text` must be ASCII.
    fn new(sibling: &'a Value<'js>, text: &str) -> Result<Self> {
        // SAFETY: the text is only read during the call.
        let atom = unsafe { qjs::JS_NewAtomLen(context_of(sibling), text.as_ptr().cast(), text.len() as _) };
        if atom == qjs::JS_ATOM_NULL as qjs::JSAtom { Err(Error::Exception) } else { Ok(Self(sibling, atom)) }
    }
}

impl Drop for Name<'_, '_> {
    fn drop(&mut self) {
        // SAFETY: `new` took this reference.
        unsafe { qjs::JS_FreeAtom(context_of(self.0), self.1) }
    }
}
