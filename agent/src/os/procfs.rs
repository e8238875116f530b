//! Reads the small text files of `/proc` and `/sys`.

pub fn memory(key: &str) -> Option<u64> {
    Some(number(&read("/proc/meminfo")?, key)? * 1024)
}

pub fn read(path: impl AsRef<std::path::Path>) -> Option<String> {
    Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).trim().to_owned())
}

/// The value on the line `key: value`.
pub fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}

pub fn number(text: &str, key: &str) -> Option<u64> {
    field(text, key)?.split(' ').next()?.parse().ok()
}
