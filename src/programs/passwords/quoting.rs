//! Where a shell's words and quotations end, in text that may be unfinished.

pub fn unquoted(word: &str) -> &str {
    let inside = |quote| word.strip_prefix(quote)?.strip_suffix(quote);
    inside('\'').or_else(|| inside('"')).unwrap_or(word)
}

/// The quote that is still open at the end of `text`.
pub fn open_quote(mut text: &str) -> Option<char> {
    while let Some(at) = text.find(['\'', '"']) {
        let (quote, rest) = (char::from(text.as_bytes()[at]), &text[at + 1..]);
        if text[..at].ends_with('\\') {
            text = rest;
            continue;
        }
        match rest.get(closing_quote(rest, quote) + 1..) {
            Some(after) => text = after,
            None => return Some(quote),
        }
    }
    None
}

/// Where the quotation that `text` is inside of ends.
pub fn closing_quote(text: &str, quote: char) -> usize {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return at;
        }
        if c == '\\' && quote == '"' {
            chars.next();
        }
    }
    text.len()
}

/// The length of the shell word that `text` starts with.
pub fn word_length(text: &str) -> usize {
    let mut length = 0;
    while let Some(c) = text[length..].chars().next() {
        let rest = &text[length + c.len_utf8()..];
        length += match c {
            '\'' | '"' => 1 + rest.len().min(closing_quote(rest, c) + 1),
            '\\' => 1 + rest.chars().next().map_or(0, char::len_utf8),
            '$' if rest.starts_with('(') => 1 + rest.find(')').map_or(rest.len(), |at| at + 1),
            _ if c.is_whitespace() || ";&|()<>".contains(c) => break,
            _ => c.len_utf8(),
        };
    }
    length
}
