//! Putting the hook into a settings file and taking it out, with everything else in the file left as it is.

use std::env;

use serde_json::{Value, json};
use wf_answers::{HookEntry, can_be_started};
use wf_core::Json;
use wf_core::save::{Existing, write_whole};
use wf_diff::json::{self as edit, JsonPath, Step};

use crate::context::{Context, search_path};
use crate::error::{CommandError, Result};
use crate::render::shell;

/// By how many seconds Claude Code's own limit for the hook lies beyond one that the user gives wfx.
const TIMEOUT: u32 = 10;

/// Installs the hook with `options`, or uninstalls it if there are none.
pub fn edit(context: &Context, of_user: bool, options: Option<Vec<String>>, time_limit: Option<u32>) -> Result<()> {
    let folder =
        if of_user { context.store.config_dir.clone() } else { HookEntry::project_dir(&context.store).join(".claude") };
    let path = folder.join("settings.json");
    let trouble = |why: &dyn std::fmt::Display| CommandError::new(format!("cannot change {}: {why}", path.display()));
    let bytes = wf_core::files::if_present(wf_core::files::read_bytes(&path))?.unwrap_or_default();
    let text = String::from_utf8(bytes).map_err(|_| trouble(&"it is not saved as UTF-8"))?;
    let entry = options.map(|options| HookEntry { program: program(), options });
    let edited = edited(&text, entry.as_ref(), time_limit).map_err(|why| trouble(&why))?;
    let command = entry.map(|entry| shell::command([entry.program, "hook".into()].into_iter().chain(entry.options)));
    if let Some(edited) = &edited {
        write_whole(&path, edited, Existing::Replace)?;
    }
    let json = || json!({ "path": path.to_string_lossy(), "command": command, "changed": edited.is_some() });
    context.print(json, |page| {
        page.line(match (&command, edited.is_some()) {
            (Some(command), true) => format!("Installed `{command}` in {}.", path.display()),
            (Some(command), false) => format!("`{command}` is in {} already.", path.display()),
            (None, true) => format!("Took the hook out of {}.", path.display()),
            (None, false) => format!("The hook is not in {}.", path.display()),
        });
    })
}

/// Plain `wfx` where that is found, since a project's settings are shared with other machines.
fn program() -> String {
    match env::current_exe() {
        Ok(path) if !can_be_started("wfx", &search_path()) => path.display().to_string(),
        _ => "wfx".into(),
    }
}

/// `None` if there is nothing to change.
fn edited(text: &str, wanted: Option<&HookEntry>, time_limit: Option<u32>) -> Result<Option<String>, String> {
    let body = text.trim_start_matches('\u{FEFF}').trim();
    let before: Json =
        if body.is_empty() { "{}" } else { body }.parse().map_err(|error| format!("it is not valid JSON: {error}"))?;
    let tree = before.to_value();
    if !tree.is_object() {
        return Err("it does not hold a JSON object".into());
    }
    let ours = our_entries(&tree);
    let is_as_wanted = match (&ours[..], wanted) {
        ([only], Some(wanted)) => only.hook["args"].is_array() && HookEntry::of(only.hook).as_ref() == Some(wanted),
        (found, wanted) => found.is_empty() && wanted.is_none(),
    };
    if is_as_wanted {
        return Ok(None);
    }

    let mut after = before.clone();
    // An entry that is there keeps its place, and whatever else the user gave it.
    let kept = wanted.and(ours.first());
    for entry in ours[usize::from(kept.is_some())..].iter().rev() {
        after = without_entry(&after, entry);
    }
    if let Some(wanted) = wanted {
        after = with_entry(&after, kept, wanted, time_limit).map_err(|error| error.to_string())?;
    }
    // A file in the layout that Claude Code writes stays in it. Any other keeps each of its own bytes.
    let is_standard = format!("{tree:#}") == before.text();
    let after = if is_standard { format!("{:#}", after.to_value()) } else { after.to_string() };
    Ok(Some(if body.is_empty() { after + "\n" } else { text.replacen(body, &after, 1) }))
}

/// An entry of wfx's, and where it is in `hooks.PreToolUse`.
struct Found<'a> {
    group: usize,
    offset: usize,
    hook: &'a Value,
}

fn path_of(names: &[&str]) -> JsonPath {
    JsonPath(names.iter().map(|name| Step::Key((*name).into())).collect())
}

impl Found<'_> {
    fn group_path(&self) -> JsonPath {
        path_of(&["hooks", "PreToolUse"]).then(Step::Index(self.group))
    }

    fn path(&self) -> JsonPath {
        self.group_path().then(Step::Key("hooks".into())).then(Step::Index(self.offset))
    }
}

fn our_entries(settings: &Value) -> Vec<Found<'_>> {
    let mut found = Vec::new();
    for (group, hooks) in settings["hooks"]["PreToolUse"].as_array().into_iter().flatten().enumerate() {
        for (offset, hook) in hooks["hooks"].as_array().into_iter().flatten().enumerate() {
            if HookEntry::of(hook).is_some() {
                found.push(Found { group, offset, hook });
            }
        }
    }
    found
}

/// Whatever that leaves empty goes too.
fn without_entry(settings: &Json, entry: &Found<'_>) -> Json {
    let mut after = edit::remove(settings, &entry.path());
    if after.to_value()["hooks"]["PreToolUse"][entry.group]["hooks"] == json!([]) {
        after = edit::remove(&after, &entry.group_path());
    }
    if after.to_value()["hooks"]["PreToolUse"] == json!([]) {
        after = edit::remove(&after, &path_of(&["hooks", "PreToolUse"]));
    }
    if after.to_value()["hooks"] == json!({}) {
        after = edit::remove(&after, &path_of(&["hooks"]));
    }
    after
}

/// In the exec form, which needs no shell and so reads the same on every system.
fn with_entry(
    settings: &Json,
    existing: Option<&Found<'_>>,
    entry: &HookEntry,
    time_limit: Option<u32>,
) -> Result<Json, edit::EditError> {
    let args: Value = ["hook"].into_iter().chain(entry.options.iter().map(String::as_str)).collect();
    let timeout = TIMEOUT + time_limit.unwrap_or(0);
    let Some(existing) = existing else {
        let hook = json!({ "type": "command", "command": entry.program, "args": args, "timeout": timeout });
        let group = json!({ "matcher": "Workflow", "hooks": [hook] });
        return edit::set(Some(settings), &path_of(&["hooks", "PreToolUse"]).then(Step::End), &Json::of(&group));
    };
    let field = |name: &str| existing.path().then(Step::Key(name.into()));
    let mut after = edit::set(Some(settings), &field("command"), &Json::of(&json!(entry.program)))?;
    if time_limit.is_some() {
        after = edit::set(Some(&after), &field("timeout"), &Json::of(&json!(timeout)))?;
    }
    edit::set(Some(&after), &field("args"), &Json::of(&args))
}
