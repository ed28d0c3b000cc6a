//! The words in a command, some code or some output that may name a file.
//!
//! Most of them name none. A file too many costs little, and one too few fails the replay.

use std::sync::LazyLock;

use regex::Regex;

use super::regex;

const LONGEST_NAME: usize = 300;
/// How far from a name the words are looked for that say what is done to it.
const CONTEXT_BYTES: usize = 120;
const MODULE_ENDINGS: [&str; 8] = ["py", "js", "mjs", "cjs", "ts", "json", "rb", "lua"];
const SOURCE_ENDINGS: [&str; 9] = [".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".rs", ".go", ".so"];

/// What programs read without being told to.
const IMPLIED: [(&str, &str); 9] = [
    (r"\bmake\b", "Makefile makefile GNUmakefile *.c *.h"),
    (
        r"\b(pytest|unittest)\b",
        "test_*.py *_test.py tests test conftest.py pytest.ini pyproject.toml setup.cfg tox.ini",
    ),
    (
        r#"\b(node|npm|npx|yarn|pnpm)(\s|$)|\b(require|import)\(|\bfrom ['"]"#,
        "package.json tsconfig.json node_modules",
    ),
    (r"\bcargo [a-z]", "Cargo.toml Cargo.lock build.rs src tests"),
    (r"\bgo (run|test|build)", "go.mod go.sum *.go"),
    (r"\b(uv|poetry) run", "pyproject.toml uv.lock poetry.lock"),
    (r"\bgit ([a-z]|-[cC] |--no-)", ".git"),
    (r"dotenv", ".env"),
    (r"\b(cat|head|tail|wc|grep|\w+sum) ([^;&|]* )?\* *($|[;&|>])", "*"),
];

static IMPLYING: LazyLock<Vec<Regex>> = LazyLock::new(|| IMPLIED.map(|it| regex(it.0)).into());
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"\$\w+|(?:[\w./*?+-]|\\ )+"));
static QUOTED: LazyLock<[Regex; 3]> =
    LazyLock::new(|| [r"'([^'\n]*)'", r#""([^"\n]*)""#, r"`([^`\n]*)`"].map(regex));
static INTERPOLATION: LazyLock<Regex> = LazyLock::new(|| regex(r"\$?\{[^}]*\}|\$\w+|%\d*[sd]"));
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\bfrom +([\w.]+) +import +(\([\w,\s]*|[\w, ]*)|(?:\bimport| -m(?: +pdb +-m)?) +([\w., ]+)",
    )
});
static LOADS_MODULE: LazyLock<Regex> = LazyLock::new(|| regex(r"require|import|\bfrom *$"));
static MOVES: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(cd|pushd|chdir|setwd)[ (]+$"));
static COMPILES: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(gcc|cc|clang|g\+\+) "));
/// A command as `make` or `npm` echoes it.
static ECHOED_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(> )?(\S*/)?(g?cc|[cg]\+\+|clang\S*|ld|ar|rustc|javac|python[\d.]*|node|(ba)?sh) \S")
});
/// What follows a file's name in a traceback, a compiler's message or a debugger's position.
static POSITION: LazyLock<Regex> = LazyLock::new(|| regex(r#"^(:\S|"?, line \d|\(\d+\))"#));

/// What the words around a name do to it. `@` stands for the name, and the first match counts.
const ACCESSES: [(Access, &str); 5] = [
    (
        Access::Update,
        r#"(?x) @\ *,\ *(mode\ *=\ *)?['"](a[bt+]*|r[bt]?\+b?)['"] | appendFile(Sync)?\(\ *@ | >>\ *@
        | \b(tee\ -a|(sed|perl)\ (-\w+\ )*-\w*i\S*|vim?|nano)\ .*@"#,
    ),
    (
        Access::Overwrite,
        r#"(?x) @\ *,\ *(mode\ *=\ *)?['"][wx][bt+]*['"] | @\)?\.write_(text|bytes)\(
        | (\.to_\w+|\bsave(fig|txt|z)?|writeFile(Sync)?)\(\ *@
        | (\ -o|--output|\btee|\.output|\.once)[\ =]+@ | \b(cp|mv)\ (-\S+\ +)*[^-\s]\S*\ +@
        | ^\$\ ((.*[^>=-])?>\ *@|@\ *:)  # A shell's redirection, or a target in a makefile"#,
    ),
    (Access::Create, r"\b(touch|mkdir) [^;&|]*@|@\)?\.(mkdir|touch)\(|\bma?ke?dir\w*\( *@"),
    // `rm -f` is also used on what was never there.
    (Access::Remove, r"\brm (-r )?([^-;&|>][^;&|>]*)?@|\bmv (-\S+ +)*@|\bos\.(remove|rename)\( *@"),
    (
        Access::Read,
        r"\b(open|(read|load|require)\w*)\( *@|@\)?\.read|< *@|\b(cat|head|tail|wc|grep|sort|awk|diff|import|read) [^;&|]*@",
    ),
];
static ACCESSING: LazyLock<Vec<Regex>> = LazyLock::new(|| ACCESSES.map(|it| regex(it.1)).into());

#[derive(Debug, Clone, PartialEq)]
pub struct Mention {
    /// A path or a glob.
    pub name: String,
    pub of_folder: FolderUse,
    pub access: Access,
}

pub fn read(name: &str, of_folder: FolderUse) -> Mention {
    Mention { name: name.to_owned(), of_folder, access: Access::Read }
}

/// What is meant if the name turns out to be a folder's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FolderUse {
    /// A variable may share its name.
    Nothing,
    /// Later names may be relative to it.
    Place,
    Contents,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access {
    /// The text does not say.
    Unknown,
    /// Output has its name, as a listing does.
    List,
    Read,
    Update,
    /// It is made if it is absent, and otherwise what it holds counts.
    Create,
    Overwrite,
    Remove,
}

impl Access {
    pub fn writes(self) -> bool {
        matches!(self, Self::Update | Self::Create | Self::Overwrite)
    }
}

/// In the order of the text, so that a file's first use can be told.
pub fn in_code(text: &str, is_shell: bool) -> Vec<Mention> {
    let mut found = Vec::new();
    let is_comment =
        |line: &str| ["# ", "// ", "-- "].iter().any(|it| line.trim_start().starts_with(it));
    for line in text.lines().filter(|line| !is_comment(line)) {
        let is_shell = is_shell || line.trim_start().starts_with(['!', '%']);
        let mut add = |name: String, of_folder, place: std::ops::Range<usize>| {
            let (before, after) = context(line, place);
            let of_folder = if MOVES.is_match(before) { FolderUse::Place } else { of_folder };
            found.push(Mention { name, of_folder, access: access(before, after, is_shell) });
        };
        let mut quotations = Vec::new();
        for quoted in QUOTED.iter().flat_map(|quotes| quotes.captures_iter(line)) {
            let place = quoted.get_match().range();
            let name = INTERPOLATION.replace_all(&quoted[1], "*");
            if !is_plausible(&name) {
                continue;
            }
            if LOADS_MODULE.is_match(context(line, place.clone()).0) {
                for ending in MODULE_ENDINGS {
                    add(format!("{name}.{ending}"), FolderUse::Nothing, place.clone());
                }
            }
            add(name.trim_start_matches("*/").to_owned(), FolderUse::Contents, place.clone());
            quotations.push(place);
        }
        for word in WORD.find_iter(line) {
            // A compiler's folder of headers is joined to its option.
            let name = word.as_str().trim_start_matches("-I").trim_end_matches('.');
            let name = name.replace("\\ ", " ");
            let is_quoted = quotations.contains(&(word.start().saturating_sub(1)..word.end() + 1));
            if is_plausible(&name) && !name.starts_with('$') && !is_quoted {
                let is_path = is_shell || name.contains('/');
                let of_folder = if is_path { FolderUse::Contents } else { FolderUse::Nothing };
                add(name, of_folder, word.range());
            }
        }
        found.extend(modules(line));
        found.extend(implied(line));
    }
    if ["rglob", "find "].iter().any(|word| text.contains(word)) {
        for mention in found.iter_mut().filter(|it| it.name.starts_with("*.")) {
            mention.name.insert_str(0, "**/");
        }
    }
    found
}

/// Output may list a file or show that it was read, but says nothing of a folder's contents.
pub fn in_output(text: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    for line in text.lines() {
        let is_command = ECHOED_COMMAND.is_match(line);
        let quoted = QUOTED.iter().flat_map(|quotes| quotes.captures_iter(line));
        for word in quoted.filter_map(|it| it.get(1)).chain(WORD.find_iter(line)) {
            let name = word.as_str().trim_end_matches(['.', '*']);
            let is_read = is_command || POSITION.is_match(&line[word.end()..]);
            let access = if is_read { Access::Read } else { Access::List };
            if is_plausible(name) && !is_glob(name) {
                found.push(Mention { name: name.to_owned(), of_folder: FolderUse::Place, access });
            }
        }
    }
    found
}

/// The sources and libraries that a compiled program names.
pub fn in_binary(bytes: &[u8]) -> impl Iterator<Item = &str> {
    let strings = bytes.split(|byte| *byte == 0).filter_map(|it| it.utf8_chunks().last());
    let is_source = |it: &str| SOURCE_ENDINGS.iter().any(|ending| it.ends_with(ending));
    strings.map(|it| it.valid()).filter(move |name| is_source(name) && is_plausible(name))
}

pub fn is_glob(name: &str) -> bool {
    name.contains(['*', '?'])
}

/// The star in `6 * 7`, `char*` and `select *` is no glob.
fn is_plausible(name: &str) -> bool {
    let is_pattern = name.contains(['.', '/']) && name.contains(char::is_alphabetic);
    (1..=LONGEST_NAME).contains(&name.len()) && (!is_glob(name) || is_pattern)
}

fn context(line: &str, place: std::ops::Range<usize>) -> (&str, &str) {
    let start = line.floor_char_boundary(place.start.saturating_sub(CONTEXT_BYTES));
    let end = line.floor_char_boundary(place.end + CONTEXT_BYTES);
    (&line[start..place.start], &line[place.end..end])
}

fn access(before: &str, after: &str, is_shell: bool) -> Access {
    let before = before.strip_suffix("(f").map_or(before.to_owned(), |call| format!("{call}("));
    let prompt = if is_shell { "$ " } else { "" };
    let text = format!("{prompt}{}@{}", before.replace('@', " "), after.replace('@', " "));
    ACCESSING.iter().position(|it| it.is_match(&text)).map_or(Access::Unknown, |at| ACCESSES[at].0)
}

/// Each dotted name that Python code imports, and the name that it gets.
pub fn imports(code: &str) -> Vec<(String, &str)> {
    let mut found = Vec::new();
    for import in IMPORT.captures_iter(code) {
        let package = import.get(1).map_or("", |it| it.as_str());
        let dot = if package.is_empty() || package.ends_with('.') { "" } else { "." };
        let listed = import.get(2).or(import.get(3)).map_or("", |it| it.as_str());
        for item in listed.trim_start_matches('(').split(',') {
            let mut words = item.split_whitespace();
            let name = words.next().unwrap_or_default();
            found.push((format!("{package}{dot}{name}"), words.next_back().unwrap_or(name)));
        }
    }
    found
}

fn modules(line: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    for (module, _) in imports(line) {
        let dots = module.len() - module.trim_start_matches('.').len();
        let mut path = "../".repeat(dots.saturating_sub(1));
        for part in module.split('.').filter(|part| !part.is_empty()) {
            path += part;
            found.push(read(&format!("{path}.py"), FolderUse::Nothing));
            found.push(read(&format!("{path}/__init__.py"), FolderUse::Nothing));
            found.push(read(&path, FolderUse::Contents));
            path.push('/');
        }
    }
    found
}

fn implied(line: &str) -> Vec<Mention> {
    let lists = IMPLYING.iter().zip(IMPLIED).filter(|(program, _)| program.is_match(line));
    let names = lists.flat_map(|(_, (_, names))| names.split(' '));
    let mut found: Vec<_> = names.map(|name| read(name, FolderUse::Contents)).collect();
    if line.contains("git init") {
        found.insert(0, Mention { access: Access::Create, ..read(".git", FolderUse::Contents) });
    }
    if COMPILES.is_match(line) && !line.contains(" -o") {
        found.push(Mention { access: Access::Overwrite, ..read("a.out", FolderUse::Nothing) });
    }
    found
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Access::{Create, List, Overwrite, Read, Remove, Unknown, Update};
    use super::FolderUse::{Contents, Nothing, Place};
    use super::*;

    fn first(text: &str, name: &str) -> Option<Mention> {
        let is_shell = text.starts_with("$ ");
        in_code(text.trim_start_matches("$ "), is_shell).into_iter().find(|it| it.name == name)
    }

    #[rstest]
    #[case("$ python3 job.py", "job.py", Some(Contents))]
    #[case(r"$ cat my\ notes.txt", "my notes.txt", Some(Contents))]
    #[case("$ run --config=a.ini", "a.ini", Some(Contents))]
    #[case("$ cd data && ls", "data", Some(Place))]
    #[case("$ cc -Iinc a.c", "inc", Some(Contents))]
    #[case("$ wc -l *", "*", Some(Contents))]
    #[case("$ make test", "Makefile", Some(Contents))]
    #[case("$ python3 -m shop.cli", "shop/cli.py", Some(Nothing))]
    #[case("$ find . -name '*.csv'", "**/*.csv", Some(Contents))]
    #[case("open('é x.csv')", "é x.csv", Some(Contents))]
    #[case("open(f'day{n}.csv')", "day*.csv", Some(Contents))]
    #[case("os.listdir('data')", "data", Some(Contents))]
    #[case("data = 1", "data", Some(Nothing))]
    #[case("break main.c:12", "main.c", Some(Nothing))]
    #[case("import os, helper as h", "helper.py", Some(Nothing))]
    #[case("from shop import prices", "shop/prices.py", Some(Nothing))]
    #[case("from .. import prices", "../prices.py", Some(Nothing))]
    #[case("require('./lib')", "./lib.js", Some(Nothing))]
    #[case("select * from t", "*", None)]
    #[case("# see notes.txt", "notes.txt", None)]
    fn names_are_found(#[case] text: &str, #[case] name: &str, #[case] used: Option<FolderUse>) {
        assert_eq!(first(text, name).map(|it| it.of_folder), used);
    }

    #[rstest]
    #[case("open('x.txt')", Read)]
    #[case("open('x.txt', 'w')", Overwrite)]
    #[case("open('x.txt', mode='a')", Update)]
    #[case("open('y', 'w').write(open('x.txt').read())", Read)]
    #[case("frame.to_csv('x.txt')", Overwrite)]
    #[case("$ touch y x.txt", Create)]
    #[case("$ mv x.txt y", Remove)]
    #[case("size > x.txt", Unknown)]
    #[case("$ sort y > x.txt", Overwrite)]
    #[case("$ sort x.txt > y", Read)]
    #[case("$ echo >> x.txt", Update)]
    #[case("$ sed -i s/a/b/ x.txt", Update)]
    #[case("$ cp -p x.txt y", Unknown)]
    #[case("$ x.txt: y.txt", Overwrite)]
    #[case("$ cp y x.txt", Overwrite)]
    fn what_is_done_to_a_file(#[case] text: &str, #[case] expected: Access) {
        assert_eq!(first(text, "x.txt").map(|it| it.access), Some(expected));
    }

    #[rstest]
    #[case("a.py  b.py", List)]
    #[case("-rw-r--r-- 1 ann ann 3 Jan 1 12:30 a.py", List)]
    #[case("  File \"a.py\", line 3, in f", Read)]
    #[case("> a.py(4)total()", Read)]
    #[case("a.py:4:1: error", Read)]
    #[case("python3 a.py", Read)]
    fn what_output_shows_of_a_file(#[case] output: &str, #[case] expected: Access) {
        let found = in_output(output).into_iter().filter(|it| it.name == "a.py");
        assert_eq!(found.map(|it| it.access).next_back(), Some(expected));
    }

    #[test]
    fn a_binary_names_its_sources() {
        let found = in_binary(b"\x7fELF\0\xffsrc/main.c\0main\0a.csv\0");
        assert_eq!(Vec::from_iter(found), ["src/main.c"]);
    }
}
