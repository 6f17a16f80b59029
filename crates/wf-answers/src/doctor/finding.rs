//! Each thing that a checkup can find, with its sentence and its fix.

use std::fmt;
use std::path::PathBuf;

use jiff::civil::Date;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use wf_core::{ClientVersion, Millis, RunId};

use crate::words;

const INSTALL_PLUGIN: &str =
    "In Claude Code, run `/plugin marketplace add` with wfx's folder or git URL, and then `/plugin install wfx@wfx`.";

/// What a check is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    /// The release of Claude Code.
    Client,
    /// wfx's plugin, which serves results and keeps limits during a run.
    Plugin,
    /// wfx's hook, which checks a launch before it starts.
    Hook,
    /// `wfx.toml`, and Claude Code's own settings.
    Settings,
    /// What others get who clone the project.
    Teammates,
    /// When the plugin or the hook last acted.
    Activity,
    /// The price list.
    Prices,
}

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// All is well.
    Ok,
    /// wfx works, but with less certainty or in part, or the files do not tell.
    Note,
    /// wfx does not do what its user would expect.
    Problem,
}

/// What one check found.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant's sentence, below, says what it is")]
pub enum Finding {
    ClientTested(ClientVersion),
    ClientNewer { client: ClientVersion, tested: ClientVersion },
    ClientOlder { client: ClientVersion, tested: ClientVersion },
    ClientUnknown,

    PluginInstalled { folder: PathBuf },
    PluginProgramMissing { folder: PathBuf },
    PluginForbidden { setting: &'static str, by: PathBuf },
    PluginNeedsNewerClient(ClientVersion),
    PluginTurnedOff { file: PathBuf },
    PluginWantedButMissing { file: PathBuf },
    OnlyHook,
    NothingInstalled,

    HookInstalled { file: PathBuf },
    HookProgramMissing { program: String, file: PathBuf },
    HookForbidden { setting: &'static str, by: PathBuf },

    SettingsValid { files: Vec<PathBuf> },
    SettingsInvalid { why: String },
    LimitsNotKept,
    ClientSettingsUnreadable { why: String },

    SharedHook { file: PathBuf },
    SharedHookHasLocalPath { program: String, file: PathBuf },
    TeammatesNotTold { settings: PathBuf },

    LastActed { ago: Millis, run: Option<RunId> },
    LastFailed { ago: Millis, why: String },
    NeverActed,

    PricesRecent { as_of: Date, days: i32 },
    PricesOld { as_of: Date, days: i32 },
    PricesUndated,
}

impl Finding {
    /// What it is about.
    pub fn topic(&self) -> Topic {
        self.rating().0
    }

    /// How it came out.
    pub fn health(&self) -> Health {
        self.rating().1
    }

    fn rating(&self) -> (Topic, Health) {
        match self {
            Self::ClientTested(_) => (Topic::Client, Health::Ok),
            Self::ClientNewer { .. } | Self::ClientUnknown => (Topic::Client, Health::Note),
            Self::ClientOlder { .. } => (Topic::Client, Health::Problem),
            Self::PluginInstalled { .. } => (Topic::Plugin, Health::Ok),
            Self::OnlyHook => (Topic::Plugin, Health::Note),
            Self::PluginProgramMissing { .. }
            | Self::PluginForbidden { .. }
            | Self::PluginNeedsNewerClient(_)
            | Self::PluginTurnedOff { .. }
            | Self::PluginWantedButMissing { .. }
            | Self::NothingInstalled => (Topic::Plugin, Health::Problem),
            Self::HookInstalled { .. } => (Topic::Hook, Health::Ok),
            Self::HookProgramMissing { .. } | Self::HookForbidden { .. } => (Topic::Hook, Health::Problem),
            Self::SettingsValid { .. } => (Topic::Settings, Health::Ok),
            Self::SettingsInvalid { .. } | Self::LimitsNotKept | Self::ClientSettingsUnreadable { .. } => {
                (Topic::Settings, Health::Problem)
            }
            Self::SharedHook { .. } => (Topic::Teammates, Health::Ok),
            Self::TeammatesNotTold { .. } => (Topic::Teammates, Health::Note),
            Self::SharedHookHasLocalPath { .. } => (Topic::Teammates, Health::Problem),
            Self::LastActed { .. } => (Topic::Activity, Health::Ok),
            Self::NeverActed => (Topic::Activity, Health::Note),
            Self::LastFailed { .. } => (Topic::Activity, Health::Problem),
            Self::PricesRecent { .. } => (Topic::Prices, Health::Ok),
            Self::PricesOld { .. } | Self::PricesUndated => (Topic::Prices, Health::Note),
        }
    }

    /// What to do about it, as whole sentences. `None` if all is well.
    pub fn fix(&self) -> Option<String> {
        Some(match self {
            Self::ClientTested(_)
            | Self::PluginInstalled { .. }
            | Self::HookInstalled { .. }
            | Self::SettingsValid { .. }
            | Self::SharedHook { .. }
            | Self::LastActed { .. }
            | Self::PricesRecent { .. } => return None,
            Self::ClientNewer { .. } => {
                "Upgrade wfx. Until then, `wfx replay` shows whether it gets a run of this release right.".into()
            }
            Self::ClientOlder { .. } | Self::PluginNeedsNewerClient(_) => {
                "Run `claude update`, and start a new session.".into()
            }
            Self::ClientUnknown => {
                "Start a session, or set CLAUDE_CONFIG_DIR to the folder that Claude Code uses.".into()
            }
            Self::PluginProgramMissing { .. } => "Put `wfx` on the PATH that Claude Code is started with.".into(),
            Self::PluginForbidden { setting, by } | Self::HookForbidden { setting, by } => {
                format!("Take `{setting}` out of {}, or ask whoever manages that file.", by.display())
            }
            Self::PluginTurnedOff { .. } => "In Claude Code, run `/plugin enable wfx@wfx`.".into(),
            Self::PluginWantedButMissing { .. } | Self::OnlyHook | Self::NothingInstalled => INSTALL_PLUGIN.into(),
            Self::HookProgramMissing { .. } | Self::SharedHookHasLocalPath { .. } => {
                "Put `wfx` on the PATH, and run `wfx hook --install` again.".into()
            }
            Self::SettingsInvalid { .. } | Self::ClientSettingsUnreadable { .. } => "Correct that file.".into(),
            Self::LimitsNotKept => "Get the plugin working, as above.".into(),
            Self::TeammatesNotTold { .. } => "Run `wfx hook --install`, and commit .claude/settings.json.".into(),
            Self::LastFailed { .. } => "Remove that cause. This clears at the next launch that wfx can check.".into(),
            Self::NeverActed => {
                "Once the plugin is installed, launch a workflow in a new session, and look again.".into()
            }
            Self::PricesOld { .. } | Self::PricesUndated => {
                "Upgrade wfx, or give today's prices with `--prices FILE`.".into()
            }
        })
    }
}

/// A sentence without its capital and its full stop.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NO_PLUGIN: &str = "so no result is reused during a run and no limit is kept";
        match self {
            Self::ClientTested(client) => {
                write!(f, "the last session ran {client}, which is within the tested releases")
            }
            Self::ClientNewer { client, tested } => {
                write!(
                    f,
                    "the last session ran {client}, and the newest tested release is {tested}, whose rules wfx uses"
                )
            }
            Self::ClientOlder { client, tested } => {
                write!(f, "the last session ran {client}, and the oldest release that wfx knows is {tested}")
            }
            Self::ClientUnknown => f.write_str("cannot tell the release, since no session was found"),

            Self::PluginInstalled { folder } => {
                write!(f, "installed in {}, and no settings file forbids it", folder.display())
            }
            Self::PluginProgramMissing { folder } => {
                write!(f, "installed in {}, but it cannot find the wfx program, {NO_PLUGIN}", folder.display())
            }
            Self::PluginForbidden { setting, .. } => write!(f, "installed, but `{setting}` stops it, {NO_PLUGIN}"),
            Self::PluginNeedsNewerClient(client) => {
                write!(f, "installed, but Claude Code {client} does not show workflow agents to plugins, {NO_PLUGIN}")
            }
            Self::PluginTurnedOff { file } => write!(f, "turned off in {}, {NO_PLUGIN}", file.display()),
            Self::PluginWantedButMissing { file } => {
                write!(f, "{} asks for it, but it is not installed here, {NO_PLUGIN}", file.display())
            }
            Self::OnlyHook => write!(f, "not installed, {NO_PLUGIN}"),
            Self::NothingInstalled => {
                f.write_str("neither it nor the hook is installed, so nothing protects your runs")
            }

            Self::HookInstalled { file } => {
                write!(f, "installed in {}, and no settings file forbids it", file.display())
            }
            Self::HookProgramMissing { program, file } => {
                write!(f, "{} runs `{program}`, which is not found, so launches are not checked", file.display())
            }
            Self::HookForbidden { setting, .. } => {
                write!(f, "installed, but `{setting}` stops it, so launches are not checked")
            }

            Self::SettingsValid { files } if files.is_empty() => {
                f.write_str("there is no wfx.toml, so the defaults hold")
            }
            Self::SettingsValid { files } => {
                let files: Vec<String> = files.iter().map(|file| file.display().to_string()).collect();
                write!(f, "no mistake in {}", words::listed(&files))
            }
            Self::SettingsInvalid { why } | Self::ClientSettingsUnreadable { why } => f.write_str(why),
            Self::LimitsNotKept => f.write_str("they set a limit, which only the plugin can keep"),

            Self::SharedHook { file } => {
                write!(f, "{} has the hook, so Claude Code reports an error to anyone who lacks wfx", file.display())
            }
            Self::SharedHookHasLocalPath { program, file } => {
                write!(f, "{} runs {program}, which other machines will not have", file.display())
            }
            Self::TeammatesNotTold { settings } => {
                write!(f, "anyone who lacks wfx runs without {}, and is not told", settings.display())
            }

            Self::LastActed { ago, run: Some(run) } => write!(f, "last acted {} ago, on {run}", roughly(*ago)),
            Self::LastActed { ago, run: None } => write!(f, "last acted {} ago", roughly(*ago)),
            Self::LastFailed { ago, why } => write!(f, "could not check a launch {} ago: {why}", roughly(*ago)),
            Self::NeverActed => f.write_str("no sign that the plugin or the hook has acted on this machine"),

            Self::PricesRecent { as_of, days } | Self::PricesOld { as_of, days } => {
                write!(f, "as of {as_of}, {} ago", words::count(*days as usize, "day"))
            }
            Self::PricesUndated => f.write_str("cannot tell their age, since the list has no date"),
        }
    }
}

fn roughly(Millis(millis): Millis) -> String {
    match (millis / 60_000) as usize {
        minutes @ ..120 => words::count(minutes, "minute"),
        minutes @ ..2880 => words::count(minutes / 60, "hour"),
        minutes => words::count(minutes / 1440, "day"),
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Finding", 4)?;
        fields.serialize_field("topic", &self.topic())?;
        fields.serialize_field("health", &self.health())?;
        fields.serialize_field("finding", &self.to_string())?;
        fields.serialize_field("fix", &self.fix())?;
        fields.end()
    }
}
