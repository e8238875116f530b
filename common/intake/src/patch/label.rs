//! What a patch's file name and subject say about its place in a series.

/// Such as `[3]` for v3 and `[3, 1]` for v3.1, so that v10 sorts after v9.
pub type Version = Vec<u64>;

const EXTENSIONS: [&str; 16] = [
    "patch", "patches", "diff", "txt", "gz", "bz2", "xz", "tar", "tgz", "tbz", "tbz2", "txz",
    "zip", "mbox", "eml", "nocfbot",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    pub version: Option<Version>,
    pub number: Option<u64>,
    /// The other words, which the versions of one patch share.
    pub stem: String,
}

pub fn version(word: &str) -> Option<Version> {
    let digits = word.strip_prefix(['v', 'V'])?;
    digits.split('.').map(number).collect()
}

pub fn version_name(version: &Version) -> String {
    format!("v{}", version.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
}

fn number(word: &str) -> Option<u64> {
    word.parse().ok().filter(|_| word.bytes().all(|byte| byte.is_ascii_digit()))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

impl Label {
    /// `subject` tells a version in the name from a word of the title, as in `0001-Add-API-v2`.
    pub fn of_name(name: &str, subject: Option<&str>) -> Self {
        let name = name.to_lowercase();
        let mut name = name.as_str();
        while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, e)| EXTENSIONS.contains(e)) {
            name = rest;
        }
        let mut parts = Vec::new();
        for part in name.split(['-', '_', ' ']) {
            if version(part).is_some() { parts.push(part) } else { parts.extend(words(part)) }
        }
        parts.retain(|part| *part != "nocfbot");
        let subject = subject.unwrap_or("").to_lowercase();
        let is_version = |part: &&str| {
            version(part).is_some() && !subject.split(' ').flat_map(words).any(|w| w == *part)
        };
        let leading = parts.first().and_then(|part| version(part)).map(|_| 0);
        let place = leading.or_else(|| parts.iter().rposition(is_version));
        let version = place.and_then(|place| version(parts.remove(place)));
        let is_padded = |part: &&str| part.len() == 4 && part.starts_with('0');
        let leading = parts.first().filter(|part| part.len() <= 3).and_then(|part| number(part));
        let place = leading
            .map(|_| 0)
            .or_else(|| parts.iter().position(|part| is_padded(part) && number(part).is_some()));
        let number = place.and_then(|place| number(parts.remove(place)));
        Self { version, number, stem: parts.join("-") }
    }

    pub fn or(self, other: &Self) -> Self {
        Self {
            version: self.version.or_else(|| other.version.clone()),
            number: self.number.or(other.number),
            stem: if self.stem.is_empty() { other.stem.clone() } else { self.stem },
        }
    }

    pub fn is_cover_letter(&self) -> bool {
        self.stem == "cover-letter" || self.number == Some(0)
    }

    /// The name that `git format-patch` would give it.
    pub fn file_name(&self) -> String {
        let version = self.version.as_ref().map(|version| version_name(version) + "-");
        let stem: String = self.stem.chars().take(52).collect();
        format!("{}{:04}-{stem}.patch", version.unwrap_or_default(), self.number.unwrap_or(1))
    }
}

/// A mail's subject, such as `Re: [PATCH v3 2/5] Title`.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub title: Option<String>,
    pub label: Label,
    /// How many patches it says that the series has.
    pub total: Option<u64>,
    pub is_reply: bool,
}

impl Subject {
    pub fn parse(text: &str) -> Self {
        let mut subject = Self::default();
        let mut rest = text.trim();
        loop {
            if let Some((tag, after)) = rest.strip_prefix('[').and_then(|r| r.split_once(']')) {
                for word in tag.to_lowercase().replace("patch", " ").split([' ', ',']) {
                    let (place, total) = word.split_once('/').unwrap_or_default();
                    let place = number(place);
                    subject.total = subject.total.or(number(total));
                    let label = Label { version: version(word), number: place, ..Label::default() };
                    subject.label = subject.label.or(&label);
                }
                rest = after.trim_start();
            } else if let Some((prefix, after)) = rest.split_once(':')
                && ["re", "fw", "fwd"].iter().any(|known| prefix.eq_ignore_ascii_case(known))
            {
                subject.is_reply |= prefix.eq_ignore_ascii_case("re");
                rest = after.trim_start();
            } else {
                break;
            }
        }
        if subject.is_reply {
            (subject.label, subject.total) = (Label::default(), None);
        }
        let title = crate::text::one_line(rest);
        subject.label.stem = words(&title.to_lowercase()).collect::<Vec<_>>().join("-");
        subject.title = Some(title).filter(|title| !title.is_empty());
        subject
    }
}
