//! What Claude Code's settings say of the plugin and the hook: whether each is there, can be started, and may run.

use std::env::consts::EXE_EXTENSION;
use std::path::{Path, PathBuf};

use serde_json::Value;
use wf_core::files::setup::{self, Scope};
use wf_core::files::{Places, Store, entries_of, plugin_folders};
use wf_core::{ClientVersion, Rules};

use super::{DoctorQuestion, Finding};
use crate::HookEntry;

const NAME: &str = "wfx";

pub(super) struct Installation<'q> {
    search_path: &'q [PathBuf],
    /// The weakest first.
    files: Vec<SettingsFile>,
    unreadable: Vec<String>,
    /// Each with its file.
    hooks: Vec<(PathBuf, HookEntry)>,
    /// The plugin's folder, if it is installed or loaded and not turned off.
    plugin: Option<PathBuf>,
}

struct SettingsFile {
    scope: Scope,
    path: PathBuf,
    settings: Value,
}

impl SettingsFile {
    /// `None` if it does not name the plugin.
    fn turns_plugin_on(&self) -> Option<bool> {
        let plugins = self.settings["enabledPlugins"].as_object()?;
        plugins.iter().filter(|(id, _)| id.split('@').next() == Some(NAME)).filter_map(|(_, on)| on.as_bool()).max()
    }
}

impl<'q> Installation<'q> {
    pub fn read(store: &Store, question: &'q DoctorQuestion) -> Self {
        let places = Places::here(store);
        let (mut files, mut unreadable) = (Vec::new(), Vec::new());
        for (scope, path) in setup::settings_files(&places, &question.managed_settings) {
            match setup::read_settings(&path) {
                Ok(settings) => files.push(SettingsFile { scope, path, settings }),
                Err(error) => unreadable.push(error.to_string()),
            }
        }
        let plugin = plugin_folders(&places, NAME).into_iter().find(|folder| folder.is_dir());
        Self { search_path: &question.search_path, files, unreadable, hooks: HookEntry::installed(store), plugin }
    }

    pub fn findings(&self, client: Option<ClientVersion>) -> Vec<Finding> {
        let mut findings = vec![self.plugin_finding(client)];
        for (file, HookEntry { program, .. }) in self.hooks.iter().cloned() {
            findings.push(match self.forbids_hooks() {
                Some((setting, by)) => Finding::HookForbidden { setting, by },
                None if !can_be_started(&program, self.search_path) => Finding::HookProgramMissing { program, file },
                None => Finding::HookInstalled { file },
            });
        }
        findings.extend(self.unreadable.iter().map(|why| Finding::ClientSettingsUnreadable { why: why.clone() }));
        findings
    }

    pub fn can_pause_a_launch(&self, client: Option<ClientVersion>) -> bool {
        matches!(self.plugin_finding(client), Finding::PluginInstalled { .. })
    }

    /// What a teammate who clones the project gets. `settings` is its `wfx.toml`.
    pub fn for_teammates(&self, settings: Option<&PathBuf>) -> Option<Finding> {
        let shared = self.files.iter().find(|file| file.scope == Scope::Project);
        let Some((file, hook)) = self.hooks.iter().find(|(file, _)| shared.is_some_and(|shared| shared.path == *file))
        else {
            return Some(Finding::TeammatesNotTold { settings: settings?.clone() });
        };
        Some(if Path::new(&hook.program).has_root() {
            Finding::SharedHookHasLocalPath { program: hook.program.clone(), file: file.clone() }
        } else {
            Finding::SharedHook { file: file.clone() }
        })
    }

    fn plugin_finding(&self, client: Option<ClientVersion>) -> Finding {
        let Some(folder) = self.plugin.clone() else {
            let decides = self.files.iter().rev().find_map(|file| Some((file.turns_plugin_on()?, file.path.clone())));
            return match decides {
                Some((true, file)) => Finding::PluginWantedButMissing { file },
                Some((false, file)) => Finding::PluginTurnedOff { file },
                None if !self.hooks.is_empty() => Finding::OnlyHook,
                None => Finding::NothingInstalled,
            };
        };
        if let Some((setting, by)) = self.forbids_hooks().or_else(|| self.forbids_mods()) {
            return Finding::PluginForbidden { setting, by };
        }
        if !brings_its_program(&folder) && !can_be_started(NAME, self.search_path) {
            return Finding::PluginProgramMissing { folder };
        }
        match client {
            Some(client) if !Rules::of(client).mods_see_agents => Finding::PluginNeedsNewerClient(client),
            _ => Finding::PluginInstalled { folder },
        }
    }

    /// The setting that stops the user's hooks and mods, and the file that has it.
    fn forbids_hooks(&self) -> Option<(&'static str, PathBuf)> {
        let says = |file: &SettingsFile| Some((file.settings["disableAllHooks"].as_bool()?, file.path.clone()));
        if let Some((true, by)) = self.files.iter().rev().find_map(says) {
            return Some(("disableAllHooks", by));
        }
        let managed = self.managed()?;
        (managed.settings["allowManagedHooksOnly"] == true).then(|| ("allowManagedHooksOnly", managed.path.clone()))
    }

    fn forbids_mods(&self) -> Option<(&'static str, PathBuf)> {
        let managed = self.managed()?;
        let options = &managed.settings["pluginConfigs"]["cc-plugin-sec-default@builtin"]["options"];
        (options["allowManagedModsOnly"] == true).then(|| ("allowManagedModsOnly", managed.path.clone()))
    }

    fn managed(&self) -> Option<&SettingsFile> {
        self.files.iter().find(|file| file.scope == Scope::Managed)
    }
}

/// Whether Claude Code would find this program, by its name or its whole path, without a shell.
pub fn can_be_started(program: &str, search_path: &[PathBuf]) -> bool {
    let is_there = |path: PathBuf| is_program(&path.with_extension(EXE_EXTENSION));
    if Path::new(program).has_root() {
        is_there(program.into())
    } else {
        search_path.iter().any(|folder| is_there(folder.join(program)))
    }
}

/// A plugin that came from npm has its platform's package inside it or beside it.
fn brings_its_program(plugin: &Path) -> bool {
    let mut packages = ["node_modules/@wfx", "../@wfx"].into_iter().flat_map(|scope| entries_of(&plugin.join(scope)));
    packages.any(|package| is_program(&package.join(NAME).with_extension(EXE_EXTENSION)))
}

fn is_program(path: &Path) -> bool {
    let Ok(file) = path.metadata() else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::PermissionsExt::mode(&file.permissions()) & 0o111 == 0 {
        return false;
    }
    file.is_file()
}
