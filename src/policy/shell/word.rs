//! What is known of a word before the shell expands it.

#[derive(Clone, Debug)]
pub struct Word {
    /// After quote removal if literal, else as written.
    pub text: String,
    /// What every argument that it becomes starts with.
    pub prefix: String,
    pub shape: Shape,
}

/// Ordered from most to least known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Literal,
    /// Exactly one argument, such as `"$file"`.
    One,
    /// Any number of arguments, such as `*.rs` or `$files`.
    Many,
}

impl Word {
    pub fn new(text: &str, prefix: &str, shape: Shape) -> Self {
        Self { text: text.to_owned(), prefix: prefix.to_owned(), shape }
    }

    pub fn literal(&self) -> Option<&str> {
        (self.shape == Shape::Literal).then_some(&self.text)
    }

    pub fn is(&self, text: &str) -> bool {
        self.literal() == Some(text)
    }

    /// Whether expansion could turn it into an option that cannot be seen here.
    pub fn may_hide_option(&self) -> bool {
        self.shape != Shape::Literal && (self.prefix.is_empty() || self.prefix.starts_with('-'))
    }

    /// The program that it names, wherever that is installed.
    pub fn program(&self) -> Option<&str> {
        self.literal()?.rsplit('/').next()
    }

    /// Whether it names an installed program. `./cat` could be anything.
    pub fn is_installed(&self) -> bool {
        self.literal().is_some_and(|path| {
            path.rsplit_once('/').is_none_or(|(folder, _)| {
                listed("/bin /usr/bin /usr/local/bin /opt/homebrew/bin", folder)
            })
        })
    }

    /// The reason to give when its value matters.
    pub fn unknown(&self) -> String {
        format!("`{}` is known only when the command runs; write its value out", self.text)
    }

    /// The reason to give when it may hide an option.
    pub fn unknown_option(&self) -> String {
        format!(
            "`{}` could expand to an option that writes; write it out, or quote its variables and put `./` or `--` before it",
            self.text
        )
    }
}

/// Stands for the arguments that `xargs` appends.
pub const INPUT: &str = "<input of xargs>";

pub fn texts(words: &[Word]) -> Vec<String> {
    words
        .iter()
        .filter(|word| word.shape != Shape::Many || word.text != INPUT)
        .map(|word| word.text.clone())
        .collect()
}

/// Whether `name` is one of the space-separated `names`.
pub fn listed(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}
