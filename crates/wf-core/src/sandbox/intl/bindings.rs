//! The functions that `js/intl.js` is built on.

use std::rc::Rc;

use rquickjs::{Ctx, Exception, Function, Object, Result};

use super::collator::collator;
use super::date::{DateFormat, DateParts, local_zone_name};
use super::number::NumberFormat;
use super::{Refusal, Request};
use crate::Abort;
use crate::sandbox::bindings::{Lossy, stop};
use crate::sandbox::meter::Meter;

#[derive(Clone)]
struct Thrower(Rc<Meter>);

impl Thrower {
    fn check<T>(&self, ctx: &Ctx<'_>, outcome: std::result::Result<T, Refusal>) -> Result<T> {
        outcome.map_err(|refusal| match refusal {
            Refusal::Range(message) => Exception::throw_range(ctx, &message),
            Refusal::Type(message) => Exception::throw_type(ctx, message),
            Refusal::Unmodelled(what) => {
                self.0.give_up(Abort::Unmodelled(what));
                stop(ctx)
            }
        })
    }
}

/// `options` is JSON.
fn request(tag: Option<Lossy>, options: &Lossy) -> std::result::Result<Request, Refusal> {
    let options = serde_json::from_str(&options.0).map_err(|_| Refusal::Unmodelled("these Intl options".into()))?;
    Request::new(tag.map(|tag| tag.0).as_deref(), options)
}

/// The first three take a locale and options, and give a function that compares or formats.
pub(in crate::sandbox) fn natives<'js>(ctx: &Ctx<'js>, meter: &Rc<Meter>) -> Result<Object<'js>> {
    let [collating, numbers, dates, zones, rest] = [(); 5].map(|()| Thrower(meter.clone()));
    let new_collator = move |ctx: Ctx<'js>, tag: Option<Lossy>, options: Lossy| {
        let collator = collating.check(&ctx, request(tag, &options).and_then(|request| collator(&request)))?;
        Function::new(ctx, move |left: Lossy, right: Lossy| collator.compare(&left.0, &right.0) as i32)
    };
    let new_number_format = move |ctx: Ctx<'js>, tag: Option<Lossy>, options: Lossy| {
        let format = numbers.check(&ctx, request(tag, &options).and_then(|request| NumberFormat::new(&request)))?;
        let thrower = numbers.clone();
        Function::new(ctx, move |ctx: Ctx<'js>, number: String| thrower.check(&ctx, format.format(&number)))
    };
    let new_date_format = move |ctx: Ctx<'js>, tag: Option<Lossy>, options: Lossy, parts: String| {
        let parts = match parts.as_str() {
            "date" => DateParts::Date,
            "time" => DateParts::Time,
            "both" => DateParts::Both,
            _ => DateParts::Any,
        };
        let format = dates.check(&ctx, request(tag, &options).and_then(|request| DateFormat::new(&request, parts)))?;
        let thrower = dates.clone();
        Function::new(ctx, move |ctx: Ctx<'js>, epoch_ms: f64| thrower.check(&ctx, format.format(epoch_ms)))
    };
    let zone_name = move |ctx: Ctx<'js>, epoch_ms: f64| zones.check(&ctx, local_zone_name(epoch_ms));
    let unmodelled = move |ctx: Ctx<'js>, what: Lossy| rest.check::<()>(&ctx, Err(Refusal::Unmodelled(what.0)));

    let object = Object::new(ctx.clone())?;
    object.set("collator", Function::new(ctx.clone(), new_collator)?)?;
    object.set("numberFormat", Function::new(ctx.clone(), new_number_format)?)?;
    object.set("dateFormat", Function::new(ctx.clone(), new_date_format)?)?;
    object.set("zoneName", Function::new(ctx.clone(), zone_name)?)?;
    object.set("unmodelled", Function::new(ctx.clone(), unmodelled)?)?;
    Ok(object)
}
