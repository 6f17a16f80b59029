//! Commands for the reader to paste.

use std::borrow::Cow;

use super::page::acts;

/// One line that a POSIX shell splits into exactly these words.
pub fn command<W: AsRef<str>>(words: impl IntoIterator<Item = W>) -> String {
    words.into_iter().map(|word| quoted(word.as_ref()).into_owned()).collect::<Vec<_>>().join(" ")
}

fn quoted(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "=@/._-:".contains(c);
    if word.starts_with(|c: char| c != '=') && word.chars().all(is_plain) {
        return word.into();
    }
    // A page would show such characters as escapes, so the shell is given escapes that it reads.
    let escaped = || format!("$'{}'", word.as_bytes().escape_ascii()).into();
    shlex::try_quote(word).ok().filter(|_| !word.contains(acts)).unwrap_or_else(escaped)
}

#[cfg(test)]
mod tests {
    use super::command;

    #[test]
    fn words_survive_the_shell() {
        let words = ["wf_1@2", "a=true", r#"a[0]="it's $(x)!""#, "", "my file.js", "*"];
        assert_eq!(shlex::split(&command(words)).unwrap(), words);
        assert_eq!(command(["a\n'\u{1b}"]), r"$'a\n\'\x1b'");
    }
}
