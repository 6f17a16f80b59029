//! A result's text as a JavaScript value.

use std::borrow::Cow;
use std::fmt;

use rquickjs::{Array, Ctx, Object, Value};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Name, define};

/// As `JSON.parse`, which is left to deal with lone surrogates, huge numbers, deep nesting and names beyond ASCII.
pub(in crate::sandbox) fn parse<'js>(ctx: &Ctx<'js>, json: &str) -> rquickjs::Result<Value<'js>> {
    Builder(ctx).deserialize(&mut serde_json::Deserializer::from_str(json)).or_else(|_| ctx.json_parse(json))
}

#[derive(Clone, Copy)]
struct Builder<'a, 'js>(&'a Ctx<'js>);

#[derive(Deserialize)]
struct FieldName<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de, 'js> DeserializeSeed<'de> for Builder<'_, 'js> {
    type Value = Value<'js>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value<'js>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, 'js> Visitor<'de> for Builder<'_, 'js> {
    type Value = Value<'js>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value<'js>, E> {
        Ok(Value::new_null(self.0.clone()))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value<'js>, E> {
        Ok(Value::new_bool(self.0.clone(), value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value<'js>, E> {
        Ok(Value::new_number(self.0.clone(), value as f64))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value<'js>, E> {
        Ok(Value::new_number(self.0.clone(), value as f64))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value<'js>, E> {
        Ok(Value::new_float(self.0.clone(), value))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value<'js>, E> {
        Ok(rquickjs::String::from_str(self.0.clone(), text).map_err(E::custom)?.into_value())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value<'js>, A::Error> {
        let (array, mut length) = (Array::new(self.0.clone()).map_err(Error::custom)?, 0);
        while let Some(item) = items.next_element_seed(self)? {
            array.set(length, item).map_err(Error::custom)?;
            length += 1;
        }
        Ok(array.into_value())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value<'js>, A::Error> {
        let object = Object::new(self.0.clone()).map_err(Error::custom)?;
        while let Some(FieldName(name)) = fields.next_key()? {
            if !name.is_ascii() {
                return Err(Error::custom("QuickJS would look this name up as Latin-1"));
            }
            let value = fields.next_value_seed(self)?;
            let name = Name::new(&object, &name).map_err(Error::custom)?;
            // SAFETY: `name` holds the atom.
            unsafe { define(&object, name.1, &value) }.map_err(Error::custom)?;
        }
        Ok(object.into_value())
    }
}
