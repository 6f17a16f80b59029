//! What a line of shell reads, writes and runs. Whatever is not known to be harmless counts as a program.

use super::super::shell::{self, Command};
use super::{Act, Content, absolute};

/// They read files and change nothing, whatever their options.
const READERS: [&str; 25] = [
    "cat",
    "head",
    "tail",
    "wc",
    "nl",
    "ls",
    "grep",
    "egrep",
    "fgrep",
    "cut",
    "tr",
    "stat",
    "du",
    "diff",
    "cmp",
    "jq",
    "test",
    "[",
    "realpath",
    "readlink",
    "md5sum",
    "sha1sum",
    "sha256sum",
    "shasum",
    "cksum",
];
const GIT_READERS: [&str; 9] = ["status", "log", "diff", "show", "blame", "grep", "ls-files", "ls-tree", "rev-parse"];

/// What a command does besides writing the files that it names, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    #[default]
    Nothing,
    Reads,
    Anything,
}

#[derive(Default)]
pub(super) struct Line {
    pub reach: Reach,
    /// What it is known to do, in order.
    pub acts: Vec<Act>,
    pub changes_folder: bool,
    /// Files without which it would have failed.
    pub needs: Vec<String>,
    /// `None` after a `cd` to somewhere unknown.
    folder: Option<String>,
}

impl Line {
    pub fn of(text: &str, cwd: &str) -> Self {
        let mut line = Self { folder: Some(cwd.to_owned()), ..Self::default() };
        let commands = shell::commands(text);
        for command in &commands {
            line.take(command);
        }
        // A command inside quotes or a document was not split out.
        if text.contains("$(") || text.contains('`') {
            line.reach = Reach::Anything;
        }
        // A failure in a list may not show.
        if commands.len() > 1 {
            line.needs.clear();
        }
        // What reads and writes at once cannot be made again to check it.
        if line.reach == Reach::Reads && !line.acts.is_empty() {
            line.reach = Reach::Anything;
        }
        line
    }

    fn take(&mut self, command: &Command) {
        let (name, words) = command.program();
        let operands = shell::operands(name, &words);
        let is_bare = command.words.first().is_none_or(|first| first == name);
        self.reach = self.reach.max(if is_bare { reach_of(name, &words, &operands) } else { Reach::Anything });

        match (name, &operands[..]) {
            ("cd" | "pushd" | "popd", _) => {
                self.changes_folder = true;
                self.folder = operands.first().and_then(|folder| self.resolve(folder));
            }
            ("cat" | "wc" | "nl" | "md5sum" | "sha1sum" | "sha256sum", paths) => {
                self.needs = paths.iter().filter_map(|path| self.resolve(path)).collect();
            }
            ("head" | "tail" | "grep" | "sed", [_, .., path]) | ("head" | "tail", [path]) => {
                self.needs.extend(self.resolve(path));
            }
            ("git", ["checkout" | "switch", branch, ..]) if words.iter().any(|word| matches!(*word, "-b" | "-c")) => {
                self.acts.extend(is_literal(branch).then(|| Act::Branched((*branch).to_owned())));
            }
            ("git", ["commit", ..]) => self.acts.push(Act::Committed),
            ("curl" | "wget" | "gh" | "glab", _) => self.acts.push(Act::AskedOutside),
            _ => {}
        }
        let removed = match (name, &operands[..]) {
            ("rm", paths) | ("mv", [paths @ .., _]) | ("git", ["rm", paths @ ..] | ["mv", paths @ .., _]) => paths,
            _ => &[],
        };
        for path in removed {
            self.write(path, Content::Absent);
        }
        for path in command.written_paths() {
            if !removed.contains(&path) {
                self.write(path, Content::Unknown);
            }
        }
    }

    fn write(&mut self, path: &str, left: Content) {
        match self.resolve(path) {
            Some(path) => self.acts.push(Act::Wrote { path, left }),
            None => self.reach = Reach::Anything,
        }
    }

    fn resolve(&self, path: &str) -> Option<String> {
        let folder = if path.starts_with('/') { "" } else { self.folder.as_deref()? };
        is_literal(path).then(|| absolute(folder, path))
    }
}

fn is_literal(word: &str) -> bool {
    !word.starts_with('~') && !word.contains(['$', '*', '?', '{', '`'])
}

fn reach_of(name: &str, words: &[&str], operands: &[&str]) -> Reach {
    let has = |starts: &[&str]| words.iter().any(|word| starts.iter().any(|start| word.starts_with(start)));
    let has_letter = |letter| words.iter().any(|word| word.starts_with('-') && word.contains(letter));
    let prints_lines = |script: &str| {
        script.strip_suffix('p').is_some_and(|lines| lines.chars().all(|c| c.is_ascii_digit() || ",$".contains(c)))
    };
    match (name, operands) {
        ("echo" | "printf", _) if words.iter().any(|word| word.contains(['*', '?']) && !word.contains(' ')) => {
            Reach::Reads
        }
        ("" | "echo" | "printf" | "true" | "cd" | "pwd" | "sleep" | "mkdir" | "touch" | "tee" | "rm", _) => {
            Reach::Nothing
        }
        ("cat", []) => Reach::Nothing,
        _ if READERS.contains(&name) => Reach::Reads,
        ("find", _) if !has(&["-exec", "-ok", "-delete", "-fprint", "-fls"]) => Reach::Reads,
        ("rg", _) if !has(&["--pre", "--hostname-bin"]) => Reach::Reads,
        ("sort" | "tree", _) if !has_letter('o') => Reach::Reads,
        ("uniq", [] | [_]) => Reach::Reads,
        ("sed", [script, ..])
            if prints_lines(script) && words.iter().filter(|word| word.starts_with('-')).eq(&["-n"]) =>
        {
            Reach::Reads
        }
        ("git", [verb, ..])
            if GIT_READERS.contains(verb) && !has(&["--output", "--ext-diff", "--open", "-O", "-c"]) =>
        {
            Reach::Reads
        }
        _ => Reach::Anything,
    }
}
