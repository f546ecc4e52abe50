//! Splitting text into the words that are indexed and asked for.

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Characters. What is longer is a hash or an encoded file, which its start identifies.
const LONGEST: usize = 64;

pub struct Word<'a> {
    pub place: Range<usize>,
    /// In lower case and without accents.
    pub folded: Cow<'a, str>,
}

/// Runs of letters and digits. In a script that has no spaces each character is a word, so that any
/// run of them can be found as a phrase.
pub fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    let mut end = 0;
    let next = move || {
        let start = end + text[end..].find(char::is_alphanumeric)?;
        end = start + word_length(&text[start..]);
        Some(Word { place: start..end, folded: fold(&text[start..end]) })
    };
    std::iter::from_fn(next).filter(|word| !word.folded.is_empty())
}

/// The words with a space after each, which is all that SQLite has to split at.
pub fn spaced(text: &str) -> String {
    words(text).fold(String::with_capacity(text.len()), |all, word| all + &word.folded + " ")
}

fn word_length(text: &str) -> usize {
    let stands_alone = text.starts_with(is_unspaced);
    let continues = |c: char| match c {
        _ if c.is_ascii() => !stands_alone && c.is_ascii_alphanumeric(),
        _ => is_mark(c) || (!stands_alone && c.is_alphanumeric() && !is_unspaced(c)),
    };
    let mut rest = text.char_indices().skip(1);
    match rest.find(|(_, c)| !continues(*c)).map_or(text.len(), |(at, _)| at) {
        // C++ and C# are not C.
        1 if text[1..].starts_with("++") => 3,
        1 if text[1..].starts_with('#') => 2,
        length => length,
    }
}

/// Also what belongs to the character before it in half-width kana and in decomposed Hangul.
fn is_mark(c: char) -> bool {
    is_combining_mark(c) || matches!(c, '\u{FF9E}' | '\u{FF9F}' | '\u{1160}'..='\u{11FF}')
}

/// Thai, Lao, Burmese, Khmer, Hangul (whose particles join their word), kana and Han.
fn is_unspaced(c: char) -> bool {
    matches!(c as u32,
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1100..=0x115F | 0x1780..=0x17FF | 0x3005..=0x9FFF
        | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0xFF66..=0xFF9D | 0x2_0000..=0x3_FFFF)
}

fn fold(word: &str) -> Cow<'_, str> {
    if word.is_ascii() {
        let word = &word[..word.len().min(LONGEST)];
        let has_capital = word.bytes().any(|byte| byte.is_ascii_uppercase());
        return if has_capital { word.to_ascii_lowercase().into() } else { word.into() };
    }
    let mut plain = String::new();
    for c in word.nfkd().flat_map(char::to_lowercase) {
        match c {
            // Accents, the vowel points of Hebrew and Arabic, and variation selectors.
            '\u{300}'..='\u{36F}' | '\u{591}'..='\u{5C7}' | '\u{64B}'..='\u{652}' => {}
            '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}' => {}
            'ß' => plain += "ss",
            'æ' => plain += "ae",
            'œ' => plain += "oe",
            'ø' => plain += "o",
            'ł' => plain += "l",
            'đ' => plain += "d",
            'ı' => plain += "i",
            'ς' => plain += "σ",
            _ if c.is_alphanumeric() || is_combining_mark(c) => plain.push(c),
            _ => {}
        }
    }
    plain.nfc().take(LONGEST).collect::<String>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_word_are_the_same_word() {
        for (text, expected) in [
            ("Café cafe\u{301} ＣＡＦＥ", "cafe cafe cafe "),
            ("Straße Łódź İstanbul ΟΔΟΣ οδός", "strasse lodz istanbul οδοσ οδοσ "),
            ("foo-bar a:b_c", "foo bar a b c "),
            ("C++, c# and count++", "c++ c# and count "),
            ("API認証ガイド ｶﾞ", "api 認 証 ガ イ ド ガ "),
            ("한 \u{1112}\u{1161}\u{11AB}", "한 한 "),
            ("हिन्दी", "हिन्दी "),
        ] {
            assert_eq!(spaced(text), expected);
        }
    }
}
