//! `JSON.stringify` for plain data. It runs no code of the script's, so it can leave anything else to the built-in.

use std::mem::MaybeUninit;

use rquickjs::atom::PredefinedAtom;
use rquickjs::convert::Coerced;
use rquickjs::{Object, Type, Value, qjs};

use super::{Names, context_of, owned};

/// Beyond these the value may hold itself, or grow without end. The built-in runs under the script's limits.
const DEEPEST: usize = 64;
const MOST_BYTES: usize = 16 << 20;

/// `None` if the value is not plain data. Each level is indented by `indent` spaces.
pub(in crate::sandbox) fn stringify_plain<'js>(value: &Value<'js>, indent: usize) -> Option<rquickjs::String<'js>> {
    let object_class = class_of(Object::new(value.ctx().clone()).ok()?.as_value());
    let mut writer = Writer { text: Vec::with_capacity(1024), indent, object_class };
    writer.value(value, 0)?;
    rquickjs::String::from_str(value.ctx().clone(), str::from_utf8(&writer.text).ok()?).ok()
}

struct Writer {
    text: Vec<u8>,
    indent: usize,
    object_class: qjs::JSClassID,
}

impl Writer {
    fn value(&mut self, value: &Value<'_>, depth: usize) -> Option<()> {
        if depth > DEEPEST || self.text.len() > MOST_BYTES {
            return None;
        }
        match value.type_of() {
            Type::String => self.string(value)?,
            Type::Null => self.text.extend(b"null"),
            Type::Bool => self.text.extend(if value.as_bool()? { "true" } else { "false" }.as_bytes()),
            Type::Int => self.text.extend(itoa::Buffer::new().format(value.as_int()?).as_bytes()),
            Type::Float if value.as_float()?.is_finite() => {
                self.text.extend(value.get::<Coerced<String>>().ok()?.as_bytes())
            }
            Type::Array => self.items(without_to_json(value)?, depth)?,
            Type::Object if class_of(value) == self.object_class => self.fields(without_to_json(value)?, depth)?,
            _ => return None,
        }
        Some(())
    }

    fn string(&mut self, value: &Value<'_>) -> Option<()> {
        let text = value.as_string()?.clone().to_cstring().ok()?;
        // With no early exit, this compiles to vector instructions.
        let is_simple = |byte: &u8| matches!(byte, b' '..0x80) & (*byte != b'"') & (*byte != b'\\');
        if text.as_bytes().iter().fold(true, |all, byte| all & is_simple(byte)) {
            self.text.push(b'"');
            self.text.extend_from_slice(text.as_bytes());
            self.text.push(b'"');
            return Some(());
        }
        serde_json::to_writer(&mut self.text, str::from_utf8(text.as_bytes()).ok()?).ok()
    }

    fn items(&mut self, array: &Object<'_>, depth: usize) -> Option<()> {
        let length: u32 = array.get(PredefinedAtom::Length).ok()?;
        self.text.push(b'[');
        for index in 0..length {
            self.separate(index > 0, depth + 1);
            // SAFETY: the atom of an index below 2^31 is only a number, and `MOST_BYTES` is met long before that.
            let item = unsafe { stored(array, qjs::JS_NewAtomUInt32(context_of(array), index))? };
            self.value(&item, depth + 1)?;
        }
        self.close(b']', length > 0, depth);
        Some(())
    }

    fn fields(&mut self, object: &Object<'_>, depth: usize) -> Option<()> {
        let (names, mut has_fields) = (Names::of(object).ok()?, false);
        self.text.push(b'{');
        for name in names.iter() {
            // SAFETY: `names` keeps the atom alive, and the string that is made of it is ours.
            let (field, name) =
                unsafe { (stored(object, name)?, owned(object, qjs::JS_AtomToString(context_of(object), name)).ok()?) };
            if field.is_undefined() {
                continue;
            }
            self.separate(has_fields, depth + 1);
            has_fields = true;
            self.string(&name)?;
            self.text.extend(if self.indent > 0 { ": " } else { ":" }.as_bytes());
            self.value(&field, depth + 1)?;
        }
        self.close(b'}', has_fields, depth);
        Some(())
    }

    fn separate(&mut self, needs_comma: bool, depth: usize) {
        if needs_comma {
            self.text.push(b',');
        }
        if self.indent > 0 {
            self.text.push(b'\n');
            self.text.resize(self.text.len() + depth * self.indent, b' ');
        }
    }

    fn close(&mut self, bracket: u8, has_content: bool, depth: usize) {
        if has_content {
            self.separate(false, depth);
        }
        self.text.push(bracket);
    }
}

fn class_of(value: &Value<'_>) -> qjs::JSClassID {
    // SAFETY: this only reads the header of a live value.
    unsafe { qjs::JS_GetClassID(value.as_raw()) }
}

fn without_to_json<'a, 'js>(value: &'a Value<'js>) -> Option<&'a Object<'js>> {
    let object = value.as_object()?;
    if object.contains_key(PredefinedAtom::ToJSON).ok()? { None } else { Some(object) }
}

/// The value of an object's own property. `None` for a getter, and for a hole in an array.
///
/// # Safety
///
/// `name` must be a live atom.
unsafe fn stored<'js>(object: &Object<'js>, name: qjs::JSAtom) -> Option<Value<'js>> {
    let (ctx, mut property) = (context_of(object), MaybeUninit::<qjs::JSPropertyDescriptor>::uninit());
    unsafe {
        if qjs::JS_GetOwnProperty(ctx, property.as_mut_ptr(), object.as_raw(), name) <= 0 {
            return None;
        }
        let property = property.assume_init();
        if property.flags & qjs::JS_PROP_GETSET as i32 == 0 {
            return owned(object, property.value).ok();
        }
        qjs::JS_FreeValue(ctx, property.getter);
        qjs::JS_FreeValue(ctx, property.setter);
        None
    }
}
