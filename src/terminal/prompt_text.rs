//! What can be told of a prompt from its text alone.

/// The text with each number as `0`, since prompts count.
pub fn shape(text: &str) -> String {
    let mut shape = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '0'..='9' if shape.ends_with('0') => {}
            '0'..='9' => shape.push('0'),
            _ => shape.push(c),
        }
    }
    shape
}

/// Where the end of `text` that has this shape starts.
pub fn suffix_start(mut text: &str, shape: &str) -> Option<usize> {
    for wanted in shape.chars().rev() {
        text = match wanted {
            '0' => text
                .strip_suffix(|c: char| c.is_ascii_digit())?
                .trim_end_matches(|c: char| c.is_ascii_digit()),
            _ => text.strip_suffix(wanted)?,
        };
    }
    Some(text.len())
}

pub fn looks_like_prompt(text: &str) -> bool {
    let trimmed = text.trim_end();
    let Some(last) = trimmed.chars().next_back() else { return false };
    match last {
        '>' | '$' | ':' | '?' | '❯' | '›' | '»' | '➜' | '➤' | 'λ' | '：' | '？' => true,
        // Progress bars end in these too, but leave no space to type in.
        '#' | ']' | ')' | '=' => trimmed.len() < text.len(),
        '%' => trimmed.len() < text.len() && !shape(trimmed).ends_with("0%"),
        _ => false,
    }
}
