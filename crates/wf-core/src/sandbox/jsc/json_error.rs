//! What JavaScriptCore says of text that is not JSON. Scripts often put this message in a retry's prompt.

/// The longest word that a message quotes.
const QUOTED: usize = 200;

#[derive(PartialEq)]
enum Token<'a> {
    Mark(char),
    Text,
    Scalar,
    Word(&'a str),
    End,
}

/// The message, without its `JSON Parse error: ` prefix. Empty text and all other faults have one; valid JSON has none.
pub(in crate::sandbox) fn json_error(text: &str) -> Option<String> {
    Scanner { rest: text }.document().err()
}

struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    fn document(&mut self) -> Result<(), String> {
        let mut closers = Vec::new();
        let mut token = self.token()?;
        loop {
            match token {
                Token::Mark(opener @ ('[' | '{')) => {
                    let closer = if opener == '[' { ']' } else { '}' };
                    token = self.token()?;
                    if token != Token::Mark(closer) {
                        closers.push(closer);
                        if closer == '}' {
                            token = self.after_name(&token, "Expected '}'")?;
                        }
                        continue;
                    }
                }
                Token::Text | Token::Scalar => {}
                Token::Mark(mark) => return Err(format!("Unexpected token '{mark}'")),
                Token::Word(word) if word.len() > QUOTED => {
                    return Err(format!("Unexpected identifier \"{}...\"", &word[..QUOTED]));
                }
                Token::Word(word) => return Err(format!("Unexpected identifier \"{word}\"")),
                Token::End => return Err("Unexpected EOF".into()),
            }
            match self.next_value(&mut closers)? {
                Some(next) => token = next,
                None => return Ok(()),
            }
        }
    }

    /// After a value: closes what ends here, and gives the first token of the value that follows.
    fn next_value(&mut self, closers: &mut Vec<char>) -> Result<Option<Token<'a>>, String> {
        loop {
            match (self.token()?, closers.last()) {
                (Token::End, None) => return Ok(None),
                (_, None) => return Err("Unable to parse JSON string".into()),
                (Token::Mark(mark), Some(closer)) if mark == *closer => closers.pop(),
                (Token::Mark(','), Some(&closer)) => {
                    return match self.token()? {
                        name if closer == '}' => {
                            self.after_name(&name, "Property name must be a string literal").map(Some)
                        }
                        Token::Mark(']') => Err("Unexpected comma at the end of array expression".into()),
                        token => Ok(Some(token)),
                    };
                }
                (_, Some(closer)) => return Err(format!("Expected '{closer}'")),
            };
        }
    }

    fn after_name(&mut self, name: &Token, otherwise: &str) -> Result<Token<'a>, String> {
        if *name != Token::Text {
            return Err(otherwise.into());
        }
        if self.token()? != Token::Mark(':') {
            return Err("Expected ':' before value in object property definition".into());
        }
        self.token()
    }

    fn token(&mut self) -> Result<Token<'a>, String> {
        self.take(|c| matches!(c, ' ' | '\t' | '\n' | '\r'));
        if ["true", "false", "null"].iter().any(|word| self.skip(word)) {
            return Ok(Token::Scalar);
        }
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '$' || c == '_';
        match self.rest.chars().next() {
            None => Ok(Token::End),
            Some('"') => self.string().map(|()| Token::Text),
            Some('-' | '0'..='9') => self.number().map(|()| Token::Scalar),
            Some('\'') => Err("Single quotes (') are not allowed in JSON".into()),
            Some(mark) if "[]{},:().=;".contains(mark) => {
                self.rest = &self.rest[1..];
                Ok(Token::Mark(mark))
            }
            Some(first) if in_word(first) => Ok(Token::Word(self.take(in_word))),
            Some(other) => Err(format!("Unrecognized token '{}'", first_unit(other))),
        }
    }

    fn string(&mut self) -> Result<(), String> {
        self.skip("\"");
        loop {
            self.take(|c| c != '"' && c != '\\' && c >= ' ');
            if self.skip("\"") {
                return Ok(());
            }
            let escaped = self.skip("\\");
            match self.rest.chars().next().filter(|_| escaped) {
                None => return Err("Unterminated string".into()),
                Some('u') => {
                    let digits: String = self.rest[1..].chars().take(4).collect();
                    if digits.chars().count() < 4 {
                        return Err("\\u must be followed by 4 hex digits".into());
                    }
                    if !digits.chars().all(|c| c.is_ascii_hexdigit()) {
                        return Err(format!("\"\\u{digits}\" is not a valid unicode escape"));
                    }
                }
                Some(known) if "\"\\/bfnrt".contains(known) => self.rest = &self.rest[1..],
                Some(other) => return Err(format!("Invalid escape character {}", first_unit(other))),
            }
        }
    }

    fn number(&mut self) -> Result<(), String> {
        self.skip("-");
        if !self.skip("0") && !self.digits() {
            return Err("Invalid number".into());
        }
        if self.skip(".") && !self.digits() {
            return Err("Invalid digits after decimal point".into());
        }
        // An exponent with no digits is no part of the number.
        let before = self.rest;
        if self.skip("e") || self.skip("E") {
            let _ = self.skip("+") || self.skip("-");
            if !self.digits() {
                self.rest = before;
            }
        }
        Ok(())
    }

    fn digits(&mut self) -> bool {
        !self.take(|c| c.is_ascii_digit()).is_empty()
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }
}

/// The client quotes half of a surrogate pair, which a key then counts as U+FFFD.
fn first_unit(c: char) -> char {
    if c.len_utf16() == 1 { c } else { char::REPLACEMENT_CHARACTER }
}
