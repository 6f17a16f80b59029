//! Where the client finds saved workflows: in the project, in the config folder and in plugins.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Places, entries_of, name_of, setup};
use crate::Json;

/// Where the environment says that plugins are.
#[derive(Clone, Debug, Default)]
pub struct PluginDirs {
    /// `$CLAUDE_CODE_PLUGIN_CACHE_DIR`, which takes the place of `plugins/` in the config folder.
    pub installed: Option<PathBuf>,
    /// `$CLAUDE_CODE_PLUGIN_DIRS`: plugins that are loaded without being installed.
    pub loaded: Vec<PathBuf>,
}

/// The script files of the project and then of the user. Of two with one name, the client takes the first.
pub(crate) fn own_scripts(places: &Places) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for dir in places.working_dir().ancestors() {
        folders.push(dir.join(".claude"));
        if dir.join(".git").exists() {
            break;
        }
    }
    folders.push(places.config_dir.clone());
    folders.iter().flat_map(|folder| scripts_at(&folder.join("workflows"))).collect()
}

/// The folders of the plugins with this name that a session here would load.
pub fn plugin_folders(places: &Places, plugin: &str) -> Vec<PathBuf> {
    let loaded = places.plugins.loaded.iter().map(|root| (name_of(root).to_owned(), places.cwd.join(root)));
    let is_named_so =
        |(listed_name, root): &(String, PathBuf)| manifest_of(root)["name"].as_str().unwrap_or(listed_name) == plugin;
    loaded.chain(installed(places)).filter(is_named_so).map(|(_, root)| root).collect()
}

fn manifest_of(plugin: &Path) -> Value {
    read(&plugin.join(".claude-plugin").join("plugin.json"))
}

/// The script files of the plugin with this name, in the same order as [`own_scripts`].
pub(crate) fn plugin_scripts(places: &Places, plugin: &str) -> Vec<PathBuf> {
    let mut scripts = Vec::new();
    for root in plugin_folders(places, plugin) {
        let manifest = manifest_of(&root);
        // The manifest's field takes the place of the usual folder.
        let paths = match &manifest["workflows"] {
            Value::String(path) => vec![path.as_str()],
            Value::Array(paths) => paths.iter().filter_map(Value::as_str).collect(),
            _ => vec!["workflows"],
        };
        scripts.extend(paths.into_iter().flat_map(|path| scripts_at(&root.join(path))));
    }
    scripts
}

/// The name and folder of each plugin that is installed for this project and not turned off.
fn installed(places: &Places) -> Vec<(String, PathBuf)> {
    let library = places.plugins.installed.clone().unwrap_or_else(|| places.config_dir.join("plugins"));
    let list = read(&library.join("installed_plugins.json"));
    let files = setup::settings_files(places, setup::MANAGED_SETTINGS.as_ref());
    let settings: Vec<Value> = files.iter().rev().map(|(_, path)| read(path)).collect();

    let mut plugins = Vec::new();
    for (id, installs) in list["plugins"].as_object().into_iter().flatten() {
        if settings.iter().find_map(|settings| settings["enabledPlugins"][id].as_bool()) == Some(false) {
            continue;
        }
        for install in installs.as_array().into_iter().flatten() {
            let project = install["projectPath"].as_str().map(|path| places.locate(path));
            let is_for_another = project.is_some_and(|dir| dir.is_dir() && !places.working_dir().starts_with(dir));
            if !is_for_another && let Some(path) = install["installPath"].as_str() {
                plugins.push((id.split('@').next().unwrap_or(id).to_owned(), places.locate(path)));
            }
        }
    }
    plugins
}

/// `null` for a file that is missing or damaged.
fn read(path: &Path) -> Value {
    Json::read(path).map_or(Value::Null, |json| json.to_value())
}

/// `path` is a folder or one script.
fn scripts_at(path: &Path) -> Vec<PathBuf> {
    let mut paths = if path.is_dir() { entries_of(path) } else { vec![path.to_owned()] };
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "js"));
    // Of two files with one name in their meta, the client takes the later.
    paths.sort_by(|a, b| b.cmp(a));
    paths
}
