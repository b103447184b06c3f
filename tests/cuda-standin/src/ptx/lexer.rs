//! Splits PTX into words and punctuation.

use super::Parsed;

pub struct Lexer<'a> {
    /// The text after the next token.
    rest: &'a str,
    next: &'a str,
    next_line: u32,
    line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self { rest: text, next: "", next_line: 1, line: 1 };
        lexer.take();
        lexer
    }

    /// The line of the token last taken.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The next token, which is empty at the end of the text.
    pub fn peek(&self) -> &'a str {
        self.next
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.next;
        self.line = self.next_line;
        self.skip_blanks();
        (self.next, self.rest) = self.rest.split_at(token_len(self.rest));
        token
    }

    /// Takes the next token if it is `token`.
    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.next == token;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed {
        match self.take() {
            found if found == token => Ok(()),
            found => Err(format!("expected `{token}`, found `{found}`")),
        }
    }

    /// Takes an integer, or the bits of a float in hexadecimal.
    pub fn number(&mut self) -> Parsed<u64> {
        let negative = self.accept("-");
        let token = self.take();
        let digits = token.trim_end_matches('U');
        let value = match digits.as_bytes() {
            [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..] => u64::from_str_radix(&digits[2..], 16),
            [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
            [b'0', ..] => u64::from_str_radix(digits, 8),
            _ => digits.parse(),
        };
        let value = value.map_err(|_| format!("expected a number, found `{token}`"))?;
        Ok(if negative { value.wrapping_neg() } else { value })
    }

    /// Takes items that are separated by commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.accept(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Drops what is left of the line of the token last taken.
    pub fn skip_line(&mut self) {
        while self.next_line == self.line && !self.take().is_empty() {}
    }

    fn skip_blanks(&mut self) {
        loop {
            let len = match self.rest.as_bytes() {
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => self.rest.find("*/").map_or(self.rest.len(), |end| end + 2),
                [byte, ..] if byte.is_ascii_whitespace() => 1,
                _ => return,
            };
            self.next_line += self.rest[..len].bytes().filter(|&byte| byte == b'\n').count() as u32;
            self.rest = &self.rest[len..];
        }
    }
}

fn token_len(text: &str) -> usize {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted.find('"').map_or(text.len(), |end| end + 2);
    }
    let mut len = 0;
    loop {
        match text.as_bytes()[len..] {
            [byte, ..] if byte.is_ascii_alphanumeric() || b"_$%.".contains(&byte) => len += 1,
            [b':', b':', ..] => len += 2,
            _ if len == 0 => return text.chars().next().map_or(0, char::len_utf8),
            _ => return len,
        }
    }
}
