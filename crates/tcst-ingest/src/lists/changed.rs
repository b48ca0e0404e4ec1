//! A list of changed files, as git, other version control systems and CI services print it.

use std::path::Path;

use regex::regex;
use tcst_core::{Change, ChangedFile, TestIdBuilder, normalize_path};
use walkdir::WalkDir;

use super::error::{ListError, ListErrorKind};
use super::lines::{get_json_string, parse_json_items, read_list, split_items};

/// The keys of a changed file in the APIs of GitLab and GitHub.
const PATH_KEYS: &[&str] = &["new_path", "filename", "path"];
const OLD_PATH_KEYS: &[&str] = &["old_path", "previous_filename"];

/// A path as written, and its old path if the file was renamed.
type Entry = (String, Option<String>);

/// The change that the list at `path` (`-` for standard input) describes, in the checkout at `root`.
pub fn read_change_list(path: &Path, root: &Path) -> Result<Change, ListError> {
    read_list(path, |text| parse_change_list(text, root))
}

fn parse_change_list(text: &str, root: &Path) -> Result<Change, ListErrorKind> {
    let id_builder = TestIdBuilder::new(root);
    let normalize =
        |path: &str| normalize_path(&id_builder.to_portable_path(&unquote_git_path(path)));
    let mut files = Vec::new();
    for (path, old_path) in parse_entries(text, &|path| root.join(normalize(path)).exists())? {
        // `git status` lists an untracked directory instead of its files.
        let is_directory = path.trim_end_matches('"').ends_with('/');
        let path = normalize(&path);
        let contents = if is_directory { list_files(root, &path) } else { Vec::new() };
        if contents.is_empty() {
            let old_path = old_path.as_deref().map(normalize).filter(|old_path| *old_path != path);
            files.push(ChangedFile { path, old_path });
        }
        files.extend(contents);
    }
    Ok(files.into_iter().collect())
}

fn list_files(root: &Path, directory: &str) -> Vec<ChangedFile> {
    (WalkDir::new(root.join(directory)).into_iter().flatten())
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| {
            ChangedFile::new(normalize_path(&entry.path().trim_prefix(root).to_string_lossy()))
        })
        .collect()
}

fn parse_entries(text: &str, exists: &dyn Fn(&str) -> bool) -> Result<Vec<Entry>, ListErrorKind> {
    if let Some(items) = parse_json_items(text, &["files", "changes", "diffs"])? {
        let to_entry = |item| {
            let old_path = get_json_string(item, OLD_PATH_KEYS).ok().filter(|_| item.is_object());
            Ok((get_json_string(item, PATH_KEYS)?.to_owned(), old_path.map(str::to_owned)))
        };
        return items.iter().map(to_entry).collect();
    }
    let joined_text;
    let text = if text.contains('\0') {
        joined_text = join_nul_separated_fields(text);
        &joined_text
    } else {
        text
    };
    let lines: Vec<_> = split_items(text).collect();
    let mut entries = Vec::new();
    for &line in &lines {
        // A file that exists is a path, whatever its name resembles.
        if exists(line) {
            entries.push((line.to_owned(), None));
        } else if !regex!(r"^(#+ |!! )").is_match(line) {
            reject_unsupported_line(line)?;
            match parse_status_line(line) {
                Some(entry) => entries.push(entry),
                None => {
                    let paths = split_joined_paths(line, lines.len() == 1, exists)?;
                    entries.extend(paths.into_iter().map(|path| (path, None)));
                }
            }
        }
    }
    Ok(entries)
}

/// Rewrites the output of git's `-z` option, where a status and each path are separate fields, as lines.
fn join_nul_separated_fields(text: &str) -> String {
    let (mut fields, mut lines) = (text.split('\0'), Vec::new());
    while let Some(field) = fields.next() {
        let mut next_field = || fields.next().unwrap_or_default();
        lines.push(if regex!(r"^(:[0-9a-f. ]+ )?[RC]\d+$|^[\d-]+\t[\d-]+\t$").is_match(field) {
            let status = if field.ends_with('\t') { "R100" } else { field };
            format!("{status}\t{}\t{}", next_field(), next_field())
        } else if regex!(r"^(:[0-9a-f. ]+ )?[ADMTU]\d*$").is_match(field) {
            format!("{field}\t{}", next_field())
        } else if regex!(r"^([RC][ MTD]| [RC]) ").is_match(field) {
            format!("{}{} -> {}", &field[..3], next_field(), &field[3..])
        } else {
            field.to_owned()
        });
    }
    lines.join("\n")
}

fn reject_unsupported_line(line: &str) -> Result<(), ListErrorKind> {
    let formats = [
        (regex!(r"^(diff --git |--- \S|\+\+\+ \S|@@ -\d|Index: )"), "a patch"),
        (regex!(r" \| +(\d+( [+-]*)?|Bin.*)$|^\d+ files? changed"), "`git diff --stat`"),
        (regex!(r"^(create|delete) mode \d{6} |^rename .* \(\d+%\)$"), "`git diff --summary`"),
        (
            regex!(r"^(On branch |HEAD detached |(modified|new file|deleted|renamed):  )"),
            "`git status`",
        ),
        (regex!(r"^[12u] \S\S [NS]\S{3} \d{6} "), "`git status --porcelain=v2`"),
        (regex!(r"^(commit [0-9a-f]{40}|[0-9a-f]{7,40} \S)"), "`git log`"),
        (regex!(r"^(fatal|error): "), "an error message"),
        (regex!(r"^(\.\.\. )?//\S+#\d+ "), "Perforce"),
        (regex!(r#"(?i)^"?(path|file|filename|status|build)"?[,;\t]"#), "a table"),
    ];
    match formats.into_iter().find(|(pattern, _)| pattern.is_match(line)) {
        Some((_, format_name)) => {
            Err(ListErrorKind::UnsupportedChangeFormat { line: line.to_owned(), format_name })
        }
        None => Ok(()),
    }
}

/// Parses a line that has more than a path: `--name-status`, `--raw`, `--numstat`, or a short status.
fn parse_status_line(line: &str) -> Option<Entry> {
    let name_status = regex!(r"^(?::[0-9a-f.: ]+ )?([ACDMRTU])[A-Z]?\d*\t([^\t]+)(?:\t(.+))?$");
    if let Some(captures) = name_status.captures(line) {
        let first_path = captures[2].to_owned();
        return Some(match captures.get(3) {
            Some(path) => (path.as_str().to_owned(), (&captures[1] == "R").then_some(first_path)),
            None => (first_path, None),
        });
    }
    if let Some(captures) = regex!(r"^(?:\d+\s+\d+|-\s+-)\s+(.+)$").captures(line) {
        return Some(parse_numstat_path(&captures[1]));
    }
    let captures = regex!(r"^([ACDMRTU?!]{1,2})(?:\d{3})? +(?:\+ +)?(.+)$").captures(line)?;
    Some(match captures[2].split_once(" -> ") {
        Some((old_path, path)) => {
            (path.to_owned(), captures[1].contains('R').then(|| old_path.to_owned()))
        }
        None => (captures[2].to_owned(), None),
    })
}

/// `--numstat` writes a rename as `old => new`, or as `src/{old => new}/file`.
fn parse_numstat_path(text: &str) -> Entry {
    if let Some(captures) = regex!(r"^(.*)\{(.*) => (.*)\}(.*)$").captures(text) {
        let join = |index: usize| {
            format!("{}{}{}", &captures[1], &captures[index], &captures[4])
                .trim_prefix('/')
                .to_owned()
        };
        return (join(3), Some(join(2)));
    }
    match text.split_once(" => ") {
        Some((old_path, path)) => (path.to_owned(), Some(old_path.to_owned())),
        None => (text.to_owned(), None),
    }
}

/// Splits a line of paths that spaces, commas or semicolons separate, as CI actions print them.
/// `line` is not itself an existing file, but it may be a deleted one with such a character in its name.
fn split_joined_paths(
    line: &str,
    is_only_line: bool,
    exists: &dyn Fn(&str) -> bool,
) -> Result<Vec<String>, ListErrorKind> {
    let words: Vec<_> = regex!(r#""(?:[^"\\]|\\.)*"|'[^']*'|(?:[^\s,;\\]|\\.)+"#)
        .find_iter(line.strip_circumfix('[', ']').unwrap_or(line))
        .map(|word| word.as_str().trim_matches('\'').replace("\\ ", " "))
        .collect();
    let has_extension = |word: &&String| regex!(r#"\.[A-Za-z]\w*"?$"#).is_match(word);
    let file_like_count = words.iter().filter(has_extension).count();
    // Of `docs/user guide.md`, only the last word looks like a file.
    let is_list =
        words.iter().all(|word| has_extension(&word) || word.contains('/') || exists(word))
            && words.iter().any(|word| exists(word));
    if words.len() > 1 && (is_list || is_only_line && file_like_count == words.len()) {
        Ok(words)
    } else if file_like_count > 1 && is_only_line {
        Err(ListErrorKind::AmbiguousLine(line.chars().take(200).collect()))
    } else {
        Ok(vec![line.to_owned()])
    }
}

/// Removes the quotes and escapes that git gives a path with special characters.
fn unquote_git_path(path: &str) -> String {
    let Some(quoted) = path.strip_circumfix('"', '"') else { return path.to_owned() };
    let unescape = |captures: &regex::bytes::Captures| match &captures[1] {
        [byte] => [*byte],
        octal => [octal.iter().fold(0, |value, digit| value << 3 | (digit - b'0'))],
    };
    let bytes =
        regex::bytes::regex!(r#"\\([0-3][0-7]{2}|["\\])"#).replace_all(quoted.as_bytes(), unescape);
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The files of the change, with a rename as `old>new`, in a checkout with a few files.
    fn parse_files(text: &str) -> Result<Vec<String>, ListErrorKind> {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("src")).unwrap();
        for path in ["Makefile", "src/a.py", "A note.md"] {
            std::fs::write(root.path().join(path), "").unwrap();
        }
        let text = text.replace("ROOT", root.path().to_str().unwrap());
        let describe = |file: &ChangedFile| match &file.old_path {
            Some(old_path) => format!("{old_path}>{}", file.path),
            None => file.path.clone(),
        };
        let list = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&list, text).unwrap();
        let change = read_change_list(list.path(), root.path()).map_err(|error| error.cause)?;
        Ok(change.files().iter().map(describe).collect())
    }

    #[test]
    fn read_change_list_reads_paths_in_every_format() {
        for text in [
            "./src\\a.py \r\n\r\nROOT/Makefile",
            "Makefile src/a.py\n",
            "Makefile,src/a.py",
            "['Makefile', 'src/a.py']",
            r#"["Makefile","src/a.py"]"#,
            r#"[\"Makefile\",\"src/a.py\"]"#,
            r#"{"files": [{"path": "Makefile"}, {"path": "src/a.py"}]}"#,
            "## main\n M Makefile\n?? src/\n",
            "M       Makefile\nA  +    src/a.py\n",
            "1\t2\tMakefile\n-\t-\tsrc/a.py\n",
            "Makefile\0src/a.py\0",
            "\x1b[31mM\x1b[m Makefile\nMM src/a.py\n",
        ] {
            assert_eq!(parse_files(text).unwrap(), ["Makefile", "src/a.py"], "{text:?}");
        }
    }

    #[test]
    fn read_change_list_keeps_renames() {
        for text in [
            "R087\tsrc/old.py\tsrc/new.py\n",
            "R087\0src/old.py\0src/new.py\0",
            ":100644 100644 1a2b3c4 5d6e7f8 R087\tsrc/old.py\tsrc/new.py\n",
            "R  src/old.py -> src/new.py\n",
            "R  src/new.py\0src/old.py\0",
            "1\t0\tsrc/{old.py => new.py}\n",
            "1\t0\t\0src/old.py\0src/new.py\0",
            r#"[{"filename": "src/new.py", "previous_filename": "src/old.py"}]"#,
        ] {
            assert_eq!(parse_files(text).unwrap(), ["src/old.py>src/new.py"], "{text:?}");
        }
    }

    #[test]
    fn read_change_list_keeps_unusual_paths_whole() {
        for path in ["A note.md", "docs/deleted user guide.md", "[id].tsx", "{{name}}/setup.py"] {
            assert_eq!(parse_files(path).unwrap(), [path]);
        }
        assert_eq!(parse_files(r#""caf\303\251 \"x\".py""#).unwrap(), ["café \"x\".py"]);
    }

    #[test]
    fn read_change_list_names_an_unsupported_format() {
        for (text, expected) in [
            ("diff --git a/x b/x\n", "a patch"),
            (" .../a.py | 2 +-\n", "--stat"),
            ("On branch main\n", "git status"),
            ("1 .M N... 100644 100644 100644 1a 2b src/a.py\n", "porcelain=v2"),
            ("fatal: bad revision 'origin/main'\n", "an error message"),
            ("old notes.md and b.py", "one path or several"),
            (r#"{"count": 2}"#, "not an array"),
            (r#"["src/a.py", "#, "JSON is invalid"),
        ] {
            let message = parse_files(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }
}
