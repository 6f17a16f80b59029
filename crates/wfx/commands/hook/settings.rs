//! Putting the hook into a settings file and taking it out, with everything else in the file left as it is.

use std::path::Path;
use std::{env, fs, io};

use serde_json::{Value, json};
use wf_core::Json;
use wf_core::save::{Existing, write_whole};
use wf_diff::json::{self as edit, JsonPath, Step};

use crate::context::Context;
use crate::error::{CommandError, Result};
use crate::render::shell::Shell;

/// Claude Code's own limit for the hook, in seconds, well beyond the one that wfx keeps itself.
const TIMEOUT: u32 = 10;

/// Installs the hook with `options`, or uninstalls it if there are none.
pub fn edit(context: &Context, of_user: bool, options: Option<Vec<String>>) -> Result<()> {
    let folder = if of_user { context.store.config_dir.clone() } else { context.store.cwd.join(".claude") };
    let path = folder.join("settings.json");
    let trouble = |why: &dyn std::fmt::Display| CommandError::new(format!("cannot change {}: {why}", path.display()));
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => return Err(trouble(&"it is not saved as UTF-8")),
        read => read.map_err(|error| trouble(&error))?,
    };
    // Claude Code runs hooks with a POSIX shell, on Windows too.
    let command = options.map(|options| Shell::Posix.command([program(), "hook".into()].into_iter().chain(options)));
    let edited = edited(&text, command.as_deref()).map_err(|why| trouble(&why))?;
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

/// Plain `wfx` where the shell finds that, since a project's settings are shared with other machines.
fn program() -> String {
    let name = format!("wfx{}", env::consts::EXE_SUFFIX);
    let is_on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(&name).is_file());
    env::current_exe().ok().filter(|_| !is_on_path).map_or("wfx".into(), |path| path.display().to_string())
}

fn is_ours(hook: &Value) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    matches!(&words[..], [program, first, ..] if first == "hook" && Path::new(program).file_stem().is_some_and(|name| name == "wfx"))
}

/// `None` if there is nothing to change.
fn edited(text: &str, command: Option<&str>) -> Result<Option<String>, String> {
    let body = text.trim_start_matches('\u{FEFF}').trim();
    let before: Json =
        if body.is_empty() { "{}" } else { body }.parse().map_err(|error| format!("it is not valid JSON: {error}"))?;
    let tree = before.to_value();
    if !tree.is_object() {
        return Err("it does not hold a JSON object".into());
    }
    let key = |name: &str| Step::Key(name.into());
    let (all, groups) = (JsonPath(vec![key("hooks")]), JsonPath(vec![key("hooks"), key("PreToolUse")]));
    let listed = || tree["hooks"]["PreToolUse"].as_array().into_iter().flatten().enumerate();
    let ours: Vec<_> = listed()
        .flat_map(|(group, it)| {
            it["hooks"].as_array().into_iter().flatten().enumerate().map(move |(at, hook)| (group, at, hook))
        })
        .filter(|(.., hook)| is_ours(hook))
        .collect();
    if ours.iter().map(|(.., hook)| hook["command"].as_str()).eq(command.map(Some)) {
        return Ok(None);
    }

    let mut after = before.clone();
    for (group, at, _) in ours.into_iter().rev() {
        let group_path = groups.then(Step::Index(group));
        after = edit::remove(&after, &group_path.then(key("hooks")).then(Step::Index(at)));
        if after.to_value()["hooks"]["PreToolUse"][group]["hooks"] == json!([]) {
            after = edit::remove(&after, &group_path);
        }
    }
    if let Some(command) = command {
        let group =
            json!({ "matcher": "Workflow", "hooks": [{ "type": "command", "command": command, "timeout": TIMEOUT }] });
        after =
            edit::set(Some(&after), &groups.then(Step::End), &Json::of(&group)).map_err(|error| error.to_string())?;
    } else if after.to_value()["hooks"]["PreToolUse"] == json!([]) {
        after = edit::remove(
            &after,
            if tree["hooks"].as_object().is_some_and(|hooks| hooks.len() == 1) { &all } else { &groups },
        );
    }
    // A file in the layout that Claude Code writes stays in it. Any other keeps each of its own bytes.
    let is_standard = format!("{tree:#}") == before.text();
    let after = if is_standard { format!("{:#}", after.to_value()) } else { after.to_string() };
    Ok(Some(if body.is_empty() { after + "\n" } else { text.replacen(body, &after, 1) }))
}
