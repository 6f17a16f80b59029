//! Args that stand for others: `{"$resume": PATCH}` and `{"$file": NAME}`.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use wf_answers::Session;
use wf_core::engine::args_as_received;
use wf_core::{Json, Rules, Text};
use wf_diff::json;

use super::event::Event;
use crate::error::{CommandError, Result};

const RESUME: &str = "$resume";
const FILE: &str = "$file";
const FOLDER: &str = "workflow-args";
const MOST_FILE_BYTES: u64 = 4 << 20;

pub fn refusal(why: &str) -> String {
    format!("wfx could not resolve these args, so nothing was launched: {why}. Mend that, or pass the args in full.")
}

/// For text that is not valid JSON.
pub fn may_be_in(text: &str) -> bool {
    [RESUME, FILE].iter().any(|key| text.contains(&format!("\"{key}\"")) || text.contains(&format!("\"{key}\\\"")))
}

/// Models often send args as a string of JSON, so that is looked into too.
fn fields(args: &Json) -> Option<HashMap<Text, Json>> {
    serde_json::from_str(args_as_received(&Rules::newest(), Some(args))?.text()).ok()
}

pub fn are_stored(args: &Json) -> bool {
    let is_botched = || args.as_string().is_some_and(|text| text.trim_start().starts_with('{') && may_be_in(&text));
    fields(args).map_or_else(is_botched, |fields| fields.keys().any(|key| key.0 == RESUME || key.0 == FILE))
}

/// `None` for a launch that had no args.
pub fn resolve(event: &Event, session: &Session) -> Result<Option<Json>> {
    let fields =
        event.call.args.as_ref().and_then(fields).ok_or_else(|| CommandError::new("they are not valid JSON"))?;
    let resolved = match &Vec::from_iter(fields)[..] {
        [(key, patch)] if key.0 == RESUME => patched(event, session, patch)?,
        [(_, name)] => Some(from_file(session, name)?),
        _ => return Err(CommandError::new(format!("{RESUME} or {FILE} must be the only key of the args"))),
    };
    if resolved.as_ref().is_some_and(are_stored) {
        return Err(CommandError::new(format!("the args that they stand for hold {RESUME} or {FILE} again")));
    }
    Ok(resolved)
}

fn patched(event: &Event, session: &Session, patch: &Json) -> Result<Option<Json>> {
    let changes = fields(patch).filter(|_| patch.text().starts_with('{'));
    let changes =
        changes.ok_or_else(|| CommandError::new(format!("{RESUME} takes an object: {{}} for the same args")))?;
    let id = event.call.resume_from_run_id.as_ref();
    let id = id.ok_or_else(|| CommandError::new(format!("{RESUME} needs resumeFromRunId")))?;
    let last = session.last_args(id)?.ok_or_else(|| CommandError::new(format!("there is no run {:?}", id.as_str())))?;
    match last {
        last if changes.is_empty() => Ok(last),
        Some(last) if fields(&last).is_none() && !last.is_null() => {
            Err(CommandError::new("the last launch's args are not an object, so a patch would replace them"))
        }
        last => Ok(Some(json::merge_patch(last.as_ref(), patch))),
    }
}

fn from_file(session: &Session, name: &Json) -> Result<Json> {
    let is_plain =
        |name: &String| !name.contains(['\\', ':']) && Path::new(name).file_name().is_some_and(|it| it == &**name);
    let not_plain = || CommandError::new(format!("{FILE} takes the name of a file in .claude/{FOLDER}/, with no path"));
    let name = name.as_string().filter(is_plain).ok_or_else(not_plain)?;
    // A session's working directory moves with `cd`; its project stays.
    let projects =
        [Some(session.places.working_dir().to_owned()), env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from)];
    let folders = projects.into_iter().flatten().filter_map(|project| project.join(".claude").canonicalize().ok());
    let find = |folder: PathBuf| Some((folder.join(&name).canonicalize().ok()?, folder));
    let found = folders.map(|settings| settings.join(FOLDER)).find_map(find);
    let trouble = |what: &str| Err(CommandError::new(format!(".claude/{FOLDER}/{name} {what}")));
    match found {
        None => trouble("does not exist"),
        Some((path, folder)) if !path.starts_with(&folder) => trouble("leads out of that folder"),
        Some((path, _)) if !path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MOST_FILE_BYTES) => {
            trouble(&format!("is not a file of at most {} MB", MOST_FILE_BYTES >> 20))
        }
        Some((path, _)) => Ok(Json::read(&path)?),
    }
}
