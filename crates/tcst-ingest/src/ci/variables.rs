//! Typed access to environment variables.

/// Returns the value of the named variable.
pub type VariableLookup<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A set of environment variables, in which an empty value counts as unset.
#[derive(Clone, Copy)]
pub(super) struct Variables<'a>(pub(super) VariableLookup<'a>);

impl Variables<'_> {
    pub(super) fn get(self, name: &str) -> Option<String> {
        (self.0)(name).filter(|value| !value.is_empty())
    }

    /// The value of the first of `names` that is set.
    pub(super) fn get_first(self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| self.get(name))
    }

    pub(super) fn get_number(self, name: &str) -> Option<u64> {
        self.get(name)?.parse().ok()
    }

    pub(super) fn has_any(self, names: &[&str]) -> bool {
        self.get_first(names).is_some()
    }

    pub(super) fn has_value(self, name: &str, expected: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case(expected))
    }

    /// Whether `name` is set to anything but a spelling of false.
    pub(super) fn is_enabled(self, name: &str) -> bool {
        self.get(name).is_some_and(|value| {
            !["false", "0", "no", "off"].contains(&value.to_lowercase().as_str())
        })
    }
}
