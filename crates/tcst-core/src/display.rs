//! Durations and shares formatted for display.

/// `12ms`, `3.4s`, `5m 07s` or `1h 02m`.
pub fn format_duration(seconds: f64) -> String {
    let rounded = seconds.round() as u64;
    match seconds {
        ..0.009_95 => format!("{:.2}ms", seconds * 1e3),
        ..0.999_5 => format!("{:.0}ms", seconds * 1e3),
        ..59.95 => format!("{seconds:.1}s"),
        ..3599.5 => format!("{}m {:02}s", rounded / 60, rounded % 60),
        _ => format!("{}h {:02}m", rounded / 3600, rounded / 60 % 60),
    }
}

/// `12.3%`, or a dash for the share of nothing.
pub fn format_percent(share: f64) -> String {
    if share.is_nan() { "-".to_owned() } else { format!("{:.1}%", 100.0 * share) }
}

/// `1 test`, `2 tests`.
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
