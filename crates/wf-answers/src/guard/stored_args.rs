//! Args that stand for others: `{"$resume": PATCH}` and `{"$file": NAME}`.

use std::collections::HashMap;
use std::path::Path;

use wf_core::engine::args_as_received;
use wf_core::files::conversation::ToolInput;
use wf_core::{Json, Rules, Text};
use wf_diff::json::{self, JsonPath, Step};

use super::Session;
use crate::args_fault::good_args;
use crate::{Error, Result};

const RESUME: &str = "$resume";
const FILE: &str = "$file";
const APPEND: &str = "$append";
const FOLDER: &str = "workflow-args";
const MOST_FILE_BYTES: u64 = 4 << 20;
/// A patch that nests deeper is no edit of args.
const MOST_DEPTH: usize = 64;

/// Args that stand for others.
pub struct StoredArgs;

impl StoredArgs {
    /// Whether these args stand for others, or were meant to.
    pub fn are(args: &Json) -> bool {
        match fields(args) {
            Some(fields) => fields.keys().any(|key| key.0 == RESUME || key.0 == FILE),
            None => args.as_string().is_some_and(|text| text.trim_start().starts_with('{') && Self::may_be_in(&text)),
        }
    }

    /// The same for text that is not valid JSON.
    pub fn may_be_in(text: &str) -> bool {
        [RESUME, FILE].iter().any(|key| text.contains(&format!("\"{key}\"")) || text.contains(&format!("\"{key}\\\"")))
    }

    /// The args that a call's stand for. `None` for those of a launch that had none.
    ///
    /// A session's working directory moves with `cd`, so a file is also looked for in `project_dir`.
    pub fn resolve(call: &ToolInput, session: &Session, project_dir: Option<&Path>) -> Result<Option<Json>> {
        let fields = call.args.as_ref().and_then(fields).ok_or_else(|| unresolved("they are not valid JSON"))?;
        let resolved = match &Vec::from_iter(fields)[..] {
            [(key, patch)] if key.0 == RESUME => patched(call, session, patch)?,
            [(_, name)] => Some(from_file(name, [Some(session.places.working_dir()), project_dir])?),
            _ => return Err(unresolved(format!("{RESUME} or {FILE} must be the only key of the args"))),
        };
        if resolved.as_ref().is_some_and(Self::are) {
            return Err(unresolved(format!("the args that they stand for hold {RESUME} or {FILE} again")));
        }
        Ok(resolved)
    }
}

fn unresolved(why: impl Into<String>) -> Error {
    Error::UnresolvedArgs(why.into())
}

/// Models often send args as a string of JSON, so that is looked into too.
fn fields(args: &Json) -> Option<HashMap<Text, Json>> {
    object(&args_as_received(&Rules::newest(), Some(args))?)
}

fn object(value: &Json) -> Option<HashMap<Text, Json>> {
    serde_json::from_str(value.text()).ok()
}

fn patched(call: &ToolInput, session: &Session, patch: &Json) -> Result<Option<Json>> {
    let changes =
        object(patch).ok_or_else(|| unresolved(format!("{RESUME} takes an object: {{}} for the same args")))?;
    let id = call.resume_from_run_id.as_ref().ok_or_else(|| unresolved(format!("{RESUME} needs resumeFromRunId")))?;
    let run = session.find(id)?.ok_or_else(|| unresolved(format!("there is no run {:?}", id.as_str())))?;
    let last = good_args(&wf_core::History::new(&run, Default::default()), run.last_launch())?.args;
    if changes.is_empty() {
        return Ok(last);
    }
    let mut appends = Vec::new();
    find_appends(patch, JsonPath(Vec::new()), &mut appends)?;
    let appends_to_args = appends.iter().any(|(path, _)| path.0.is_empty());
    if !appends_to_args && last.as_ref().is_some_and(|last| fields(last).is_none() && !last.is_null()) {
        return Err(unresolved("the last launch's args are not an object, so a patch would replace them"));
    }

    let mut args = last;
    if !appends_to_args {
        let rest = appends.iter().fold(patch.clone(), |patch, (path, _)| json::remove(&patch, path));
        args = Some(json::merge_patch(args.as_ref(), &rest));
    }
    for (path, items) in appends {
        for item in items {
            args = Some(
                json::set(args.as_ref(), &path.then(Step::End), &item).map_err(|why| unresolved(why.to_string()))?,
            );
        }
    }
    Ok(args)
}

/// Each `{"$append": ITEMS}` in a patch, with the path of the list that it is for.
fn find_appends(value: &Json, path: JsonPath, found: &mut Vec<(JsonPath, Vec<Json>)>) -> Result<()> {
    let Some(members) = object(value) else { return Ok(()) };
    if path.0.len() > MOST_DEPTH {
        return Err(unresolved(format!("the patch nests deeper than {MOST_DEPTH} levels")));
    }
    let is_alone = members.len() == 1;
    // Lists that do not exist yet become new keys, whose order must not be left to chance.
    let mut members = Vec::from_iter(members);
    members.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0));
    for (Text(key), member) in members {
        if key != APPEND {
            find_appends(&member, path.then(Step::Key(key)), found)?;
            continue;
        }
        match serde_json::from_str(member.text()) {
            Ok(items) if is_alone => found.push((path.clone(), items)),
            _ => {
                return Err(unresolved(format!(
                    r#"{APPEND} stands alone and takes a list, as in {{"{APPEND}": ["x"]}}"#
                )));
            }
        }
    }
    Ok(())
}

fn from_file(name: &Json, projects: [Option<&Path>; 2]) -> Result<Json> {
    let is_plain =
        |name: &String| !name.contains(['\\', ':']) && Path::new(name).file_name().is_some_and(|it| it == &**name);
    let Some(name) = name.as_string().filter(is_plain) else {
        return Err(unresolved(format!("{FILE} takes the name of a file in .claude/{FOLDER}/, with no path")));
    };
    let trouble = |what: &str| Err(unresolved(format!(".claude/{FOLDER}/{name} {what}")));
    for project in projects.into_iter().flatten() {
        let Ok(folder) = project.join(".claude").canonicalize().map(|settings| settings.join(FOLDER)) else { continue };
        let Ok(path) = folder.join(&name).canonicalize() else { continue };
        if !path.starts_with(&folder) {
            return trouble("leads out of that folder");
        }
        if !path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MOST_FILE_BYTES) {
            return trouble(&format!("is not a file of at most {} MB", MOST_FILE_BYTES >> 20));
        }
        return Ok(Json::read(&path)?);
    }
    trouble("does not exist")
}
