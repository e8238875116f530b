//! Answers to a name that is not known.

pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name: String = name.chars().take(100).flat_map(char::to_lowercase).collect();
    let distances = known.into_iter().map(|known| (strsim::osa_distance(&name, known), known));
    let is_near = |(distance, known): &(usize, &str)| {
        *distance <= (known.len() / 3).max(1)
            || (name.len().min(known.len()) > 2 && (known.contains(&name) || name.contains(known)))
    };
    distances.filter(is_near).min_by_key(|(distance, _)| *distance).map(|(_, known)| known)
}

/// Such as: unknown axis `row`; did you mean `rows`? Known: rows, clients
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let name = crate::text::one_line(name);
    match nearest(&name, known.iter().copied()) {
        _ if known.is_empty() => format!("unknown {what} `{name}`; there are none"),
        Some(near) => {
            format!("unknown {what} `{name}`; did you mean `{near}`? Known: {}", known.join(", "))
        }
        None => format!("unknown {what} `{name}`. Known: {}", known.join(", ")),
    }
}
