//! Which commands in a line of shell write, commit, push or open a pull request.
//!
//! Quoted text, comments and here-documents are data: a commit message that says `git push` pushes nothing.

use std::mem::take;

use super::effects::{Effect, EffectKind};

/// Words that may stand before a command's name.
const PREFIXES: [&str; 14] =
    ["if", "then", "else", "elif", "do", "while", "until", "!", "{", "time", "env", "sudo", "command", "timeout"];

#[derive(Default)]
pub struct Command {
    pub words: Vec<String>,
    redirected_to: Vec<String>,
}

/// What the word being read is for.
#[derive(Clone, Copy, Default)]
enum Role {
    #[default]
    Word,
    Redirection,
    EndOfDocument,
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Command>,
    command: Command,
    word: String,
    role: Role,
    /// The lines that end the here-documents which start after this line.
    document_ends: Vec<String>,
}

pub fn commands(line: &str) -> Vec<Command> {
    let (mut splitter, mut rest) = (Splitter::default(), line);
    while let Some(c) = rest.chars().next() {
        rest = splitter.take(c, &rest[c.len_utf8()..]);
    }
    splitter.end_command();
    splitter.commands
}

impl Splitter {
    /// Gives what is left to read.
    fn take<'a>(&mut self, c: char, rest: &'a str) -> &'a str {
        match c {
            '\'' | '"' => {
                let length = quoted_length(c, rest);
                self.word.push_str(&rest[..length]);
                return rest.get(length + 1..).unwrap_or_default();
            }
            '\\' => {
                let mut chars = rest.chars();
                self.word.extend(chars.next().filter(|c| *c != '\n'));
                return chars.as_str();
            }
            '#' if self.word.is_empty() => return rest.trim_start_matches(|c| c != '\n'),
            // A test, in which `>` compares.
            '[' | '(' if self.word.is_empty() && rest.starts_with(c) => {
                return rest.split_once(if c == '[' { "]]" } else { "))" }).map_or(rest, |(_, after)| after);
            }
            '>' => {
                self.end_word();
                self.role = Role::Redirection;
                return rest.trim_start_matches(['>', '|', '&']);
            }
            '<' => {
                self.end_word();
                if rest.starts_with('<') && !rest.starts_with("<<") {
                    self.role = Role::EndOfDocument;
                }
                return rest.trim_start_matches(['<', '-']);
            }
            '\n' => {
                self.end_command();
                return take(&mut self.document_ends).iter().fold(rest, |rest, end| after_document(rest, end));
            }
            ';' | '&' | '|' | '(' | ')' | '`' => self.end_command(),
            _ if c.is_whitespace() => self.end_word(),
            _ => self.word.push(c),
        }
        rest
    }

    fn end_word(&mut self) {
        if !self.word.is_empty() {
            let list = match take(&mut self.role) {
                Role::Word => &mut self.command.words,
                Role::Redirection => &mut self.command.redirected_to,
                Role::EndOfDocument => &mut self.document_ends,
            };
            list.push(take(&mut self.word));
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.role = Role::Word;
        if !self.command.words.is_empty() || !self.command.redirected_to.is_empty() {
            self.commands.push(take(&mut self.command));
        }
    }
}

/// Of the text up to the closing quote. A document in `"$(cat <<EOF …)"` may hold quotes of its own.
fn quoted_length(quote: char, text: &str) -> usize {
    let document = text.strip_prefix("$(cat <<").filter(|_| quote == '"').and_then(|rest| rest.split_once('\n'));
    let skipped = document
        .map_or(0, |(end, rest)| text.len() - after_document(rest, end.trim_matches([' ', '\'', '"', '-'])).len());
    let mut is_escaped = false;
    let closing = text[skipped..].find(|c| {
        let closes = c == quote && !is_escaped;
        is_escaped = quote == '"' && c == '\\' && !is_escaped;
        closes
    });
    closing.map_or(text.len(), |length| skipped + length)
}

fn after_document<'a>(mut text: &'a str, end: &str) -> &'a str {
    while let Some((line, rest)) = text.split_once('\n') {
        text = rest;
        if line.trim() == end {
            return text;
        }
    }
    ""
}

impl Command {
    /// Its name, without a folder, and the words after that.
    pub fn program(&self) -> (&str, Vec<&str>) {
        let is_prefix =
            |word: &&str| PREFIXES.contains(word) || word.contains('=') || word.starts_with(|c: char| c.is_numeric());
        let mut words = self.words.iter().map(String::as_str).skip_while(is_prefix);
        let name = words.next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        (name, words.collect())
    }

    /// The files that it names and writes or removes.
    pub fn written_paths(&self) -> Vec<&str> {
        let (name, words) = self.program();
        let mut paths = match (name, &operands(name, &words)[..]) {
            _ if only_talks(&words) => Vec::new(),
            ("tee" | "touch" | "rm", paths) => paths.to_vec(),
            ("cp" | "mv", [.., path]) => vec![*path],
            ("sed", [.., path]) if words.iter().any(|word| word.starts_with("-i") || *word == "--in-place") => {
                vec![*path]
            }
            _ => Vec::new(),
        };
        paths.extend(self.redirected_to.iter().map(String::as_str));
        paths.retain(|path| !path.starts_with("/dev/") && !matches!(*path, "1" | "2" | "-" | "$null"));
        paths
    }

    pub fn effects(&self) -> Vec<Effect> {
        let (name, words) = self.program();
        let has = |options: &[&str]| words.iter().any(|word| options.contains(word));
        let only = |kind| vec![Effect::tried(kind, None)];
        let mut effects = match (name, &operands(name, &words)[..]) {
            _ if only_talks(&words) => Vec::new(),
            ("git", ["commit" | "cherry-pick" | "revert", ..]) => only(EffectKind::Committed),
            ("git", ["push", ..]) if !has(&["-n"]) => only(EffectKind::Pushed),
            ("git", ["apply" | "rm" | "mv", ..]) if !has(&["--check"]) => only(EffectKind::WroteFile),
            ("gh", ["pr", "create" | "new", ..]) | ("glab", ["mr", "create" | "new", ..]) => {
                only(EffectKind::OpenedPullRequest)
            }
            ("bash" | "sh" | "zsh", [line, ..]) if has(&["-c", "-lc"]) => {
                commands(line).iter().flat_map(Self::effects).collect()
            }
            _ => Vec::new(),
        };
        // Scratch files are not worth a warning.
        let lasting = self.written_paths().into_iter().filter(|path| !path.starts_with("/tmp/"));
        effects.extend(lasting.map(|path| Effect::tried(EffectKind::WroteFile, Some(path.to_owned()))));
        effects
    }
}

fn only_talks(words: &[&str]) -> bool {
    words.iter().any(|word| matches!(*word, "--dry-run" | "--help"))
}

/// The words that are not options, the values of options, or the numbers of streams.
pub fn operands<'a>(name: &str, words: &[&'a str]) -> Vec<&'a str> {
    let takes_value = |option: &str| matches!((name, option), ("git", "-C" | "-c") | ("gh" | "glab", "-R" | "--repo"));
    let before = [""].into_iter().chain(words.iter().copied());
    let is_operand = |(word, before): &(&&str, &str)| !word.starts_with('-') && **word != "2" && !takes_value(before);
    words.iter().zip(before).filter(is_operand).map(|(word, _)| *word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn effects(line: &str) -> String {
        let named = |effect: Effect| effect.target.unwrap_or_else(|| format!("{:?}", effect.kind));
        commands(line).iter().flat_map(Command::effects).map(named).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn commands_are_found_wherever_they_stand() {
        for (line, expected) in [
            ("git add -A&&git commit -m x;git push -u origin HEAD 2>&1|tail", "Committed Pushed"),
            ("GIT_EDITOR=true /usr/bin/git -C 'my repo' -c a.b=c commit --amend", "Committed"),
            ("url=$(gh -R o/r pr create --fill)", "OpenedPullRequest"),
            ("if true; then timeout 60 git \\\n  push; fi", "Pushed"),
            ("bash -c 'cd a && git push'", "Pushed"),
            ("echo a >out.txt; echo b >> 'a b'; sed -i s/a/b/ é.rs 2>/dev/null", "out.txt a b é.rs"),
            ("cat > notes.md <<'EOF'\ngit push\nEOF\ngit commit -am n", "notes.md Committed"),
            (
                "git commit -m \"$(cat <<'EOF'\nA 5\" nail\ngit push\nEOF\n)\" && gh pr new",
                "Committed OpenedPullRequest",
            ),
        ] {
            assert_eq!(effects(line), expected, "{line}");
        }
    }

    #[test]
    fn talk_of_a_command_is_not_one() {
        for line in [
            "grep -r 'git push; git commit' . > /tmp/found",
            "echo \"say \\\"; git push\" # git commit",
            "git log --grep commit; git stash push; git push --dry-run; gh pr view 3; gh pr create --help",
            "[[ a > b ]] && (( 2 > 1 )) && sed -n 1p f >&2 && cat <<< 'x'",
            "echo 'never closed; git push",
        ] {
            assert_eq!(effects(line), "", "{line}");
        }
    }

    proptest::proptest! {
        #[test]
        fn any_text_can_be_split(line in r#"([ \n'"\\<>#;(\[é]|\$\(cat <<|E|sh -c )*"#) {
            proptest::prop_assert!(!effects(&line).contains("Pushed"));
        }
    }
}
