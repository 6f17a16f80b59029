//! Commands for the reader to paste.

use std::borrow::Cow;

use super::page::acts;

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    PowerShell,
}

/// For the reader's shell, which on Windows is PowerShell unless Git Bash has left its mark.
pub fn command<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> String {
    let is_powershell = cfg!(windows) && std::env::var_os("MSYSTEM").is_none();
    if is_powershell { Shell::PowerShell } else { Shell::Posix }.command(words)
}

impl Shell {
    /// One line that this shell splits into exactly these words.
    pub fn command<W: AsRef<str>>(self, words: impl IntoIterator<Item = W>) -> String {
        words.into_iter().map(|word| self.quoted(word.as_ref()).into_owned()).collect::<Vec<_>>().join(" ")
    }

    /// A page would show the characters that act on a terminal as escapes, so the shell is given escapes that it reads.
    fn quoted(self, word: &str) -> Cow<'_, str> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "=@/._-:".contains(c);
        if word.starts_with(|c: char| !"=@".contains(c)) && word.chars().all(is_plain) {
            return word.into();
        }
        match (self, word.contains(acts)) {
            (Self::Posix, false) => shlex::try_quote(word).expect("a NUL is a character that acts"),
            (Self::Posix, true) => format!("$'{}'", word.as_bytes().escape_ascii()).into(),
            (Self::PowerShell, false) => {
                let doubled = |c: char| std::iter::repeat_n(c, if "'‘’‚‛".contains(c) { 2 } else { 1 });
                format!("'{}'", word.chars().flat_map(doubled).collect::<String>()).into()
            }
            (Self::PowerShell, true) => {
                let escaped = |c: char| match acts(c) || "\"“”„$`".contains(c) {
                    true => format!("$([char]{})", u32::from(c)),
                    false => c.to_string(),
                };
                format!("\"{}\"", word.chars().map(escaped).collect::<String>()).into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Shell;

    #[test]
    fn words_survive_a_posix_shell() {
        let words = ["wf_1@2", "a=true", r#"a[0]="it's $(x)!""#, "", "my file.js", "*"];
        assert_eq!(shlex::split(&Shell::Posix.command(words)).unwrap(), words);
        assert_eq!(Shell::Posix.command(["a\n'\u{1b}"]), r"$'a\n\'\x1b'");
    }

    #[test]
    fn words_survive_powershell() {
        let words = ["wf_1@2", "@2", r"C:\My Work\a.js", r#"a="it's’ $(x)\n""#, "\"$a\n"];
        let line = r#"wf_1@2 '@2' 'C:\My Work\a.js' 'a="it''s’’ $(x)\n"' "$([char]34)$([char]36)a$([char]10)""#;
        assert_eq!(Shell::PowerShell.command(words), line);
    }
}
