//! What to tell gdb and lldb, and how to read their answers. Neither needs its Python.

use super::{Frame, Stack};
use crate::sys::process::Pid;

/// Runaway recursion would otherwise take minutes to unwind.
const MOST_FRAMES: usize = 256;
const LLDB_THREAD: &str = r"thread\t${thread.id%tid}\t{${thread.name}}\n";
const LLDB_FRAME: &str = concat!(
    r"frame\t{${module.file.fullpath}}\t{${function.name}}",
    r"\t{${line.file.fullpath}:${line.number}}\n"
);
/// All but the first are escapes in Rust's symbols, which an older lldb leaves in.
const REWRITES: [(&str, &str); 6] = [
    ("(anonymous namespace)::", ""),
    ("_$u7b$$u7b$", "{"),
    ("$u7d$$u7d$", "}"),
    ("_$LT$", "<"),
    ("$LT$", "<"),
    ("$GT$", ">"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Debugger {
    Gdb,
    Lldb,
}

impl Debugger {
    pub const BY_PREFERENCE: [Self; 2] =
        if cfg!(target_os = "macos") { [Self::Lldb, Self::Gdb] } else { [Self::Gdb, Self::Lldb] };

    pub fn name(self) -> &'static str {
        match self {
            Self::Gdb => "gdb",
            Self::Lldb => "lldb",
        }
    }

    pub fn arguments(self, pid: Pid) -> Vec<String> {
        let (options, flag, commands) = match self {
            Self::Gdb => (
                ["-batch", "-nx"],
                "-ex",
                vec![
                    "set debuginfod enabled off".to_owned(),
                    "set auto-load off".to_owned(),
                    "set print frame-arguments none".to_owned(),
                    "set filename-display absolute".to_owned(),
                    format!("attach {pid}"),
                    format!("thread apply all -ascending -c bt {MOST_FRAMES}"),
                    "detach".to_owned(),
                ],
            ),
            Self::Lldb => (
                ["--batch", "--no-lldbinit"],
                "-o",
                vec![
                    "settings set use-color false".to_owned(),
                    format!("process attach -p {pid}"),
                    format!("settings set frame-format \"{LLDB_FRAME}\""),
                    format!("settings set thread-format \"{LLDB_THREAD}\""),
                    format!("settings set thread-stop-format \"{LLDB_THREAD}\""),
                    format!("thread backtrace -c {MOST_FRAMES} all"),
                    "process detach".to_owned(),
                ],
            ),
        };
        let commands = commands.into_iter().flat_map(|command| [flag.to_owned(), command]);
        options.map(str::to_owned).into_iter().chain(commands).collect()
    }

    pub fn parse(self, output: &str) -> Vec<Stack> {
        let mut stacks: Vec<Stack> = Vec::new();
        for line in output.lines() {
            let (thread, frame) = match self {
                Self::Gdb => (gdb_thread(line), gdb_frame(line)),
                Self::Lldb => (lldb_thread(line), lldb_frame(line)),
            };
            stacks.extend(thread);
            if let Some(stack) = stacks.last_mut() {
                stack.frames.extend(frame);
                stack.is_partial = stack.frames.len() >= MOST_FRAMES;
            }
        }
        stacks
    }

    /// The line that says why there are no stacks.
    pub fn complaint(output: &str) -> &str {
        let is_cause = |line: &&str| line.starts_with("ptrace: ") || line.starts_with("error: ");
        let last = output.lines().rfind(|line| !line.trim().is_empty());
        output.lines().find(is_cause).or(last).unwrap_or("it said nothing").trim_end_matches('.')
    }
}

/// `Thread 2 (Thread 0x7f (LWP 12) "name"):`, or `Thread 1 (process 12):` without a thread library.
fn gdb_thread(line: &str) -> Option<Stack> {
    let (number, about) = line.strip_prefix("Thread ")?.strip_suffix("):")?.split_once(" (")?;
    let (about, name) = match about.split_once(" \"") {
        Some((about, name)) => (about, name.strip_suffix('"')),
        None => (about, None),
    };
    let after = about.split_once("LWP ").or(about.split_once("process "));
    let id = after.map_or(number, |(_, id)| id.trim_end_matches(')'));
    Some(Stack { id: id.to_owned(), name: name.map(str::to_owned), ..Stack::default() })
}

/// `#1  0x55 in f (a=...) at /a.c:5`, or with `from /lib/libc.so.6`, or with neither.
fn gdb_frame(line: &str) -> Option<Frame> {
    let mut call = line.strip_prefix('#')?.split_once(' ')?.1.trim_start();
    if call.starts_with("0x") {
        call = call.split_once(" in ")?.1;
    }
    let mut frame = Frame::default();
    if let Some((before, place)) = call.split_once(") at ") {
        frame.place = parse_place(place);
        call = before;
    } else if let Some((before, library)) = call.split_once(") from ") {
        frame.library = Some(library.to_owned());
        call = before;
    }
    let function = call.rsplit_once(" (").map_or(call, |(function, _)| function);
    if function != "??" {
        frame.function = short_name(function);
    }
    Some(frame)
}

fn lldb_thread(line: &str) -> Option<Stack> {
    let (id, name) =
        line.trim_start_matches([' ', '*']).strip_prefix("thread\t")?.split_once('\t')?;
    let name = Some(name.to_owned()).filter(|name| !name.is_empty());
    Some(Stack { id: id.to_owned(), name, ..Stack::default() })
}

fn lldb_frame(line: &str) -> Option<Frame> {
    let mut fields = line.trim_start_matches([' ', '*']).strip_prefix("frame\t")?.split('\t');
    let (module, function, place) = (fields.next()?, fields.next()?, fields.next()?);
    let is_named = !function.starts_with("___lldb_unnamed_symbol");
    let function = if is_named { short_name(function) } else { String::new() };
    let place = parse_place(place);
    let library = Some(module.to_owned()).filter(|module| !module.is_empty() && place.is_none());
    Some(Frame { function, place, library })
}

fn parse_place(place: &str) -> Option<(String, u32)> {
    let (file, line) = place.rsplit_once(':')?;
    Some((file.to_owned(), line.parse().ok()?))
}

/// A function's name without its type arguments, parameters or hash.
fn short_name(full: &str) -> String {
    let full = REWRITES.iter().fold(full.to_owned(), |name, (from, to)| name.replace(from, to));
    let (name, operator) = match full.find("operator") {
        Some(at) if !full[at + 8..].starts_with(|c: char| c.is_alphanumeric() || c == '_') => {
            let symbol = &full[at + 8..];
            let length = if symbol.starts_with("()") { Some(2) } else { symbol.find('(') };
            (&full[..at], &full[at..at + 8 + length.unwrap_or(symbol.len())])
        }
        _ => (full.as_str(), ""),
    };
    let mut short = String::new();
    let mut depth = 0usize;
    let mut previous = ' ';
    for character in name.chars() {
        match character {
            '<' | '(' => depth += 1,
            '>' if previous == '-' => {}
            '>' | ')' => depth = depth.saturating_sub(1),
            _ if depth == 0 => short.push(character),
            _ => {}
        }
        previous = character;
    }
    // A template function's name begins with its return type.
    let mut short = short.trim_end_matches(" const").rsplit(' ').next().unwrap_or("").to_owned();
    if depth == 0 {
        short.push_str(operator);
    }
    let is_hash = |hash: &str| hash.len() == 16 && hash.chars().all(|c| c.is_ascii_hexdigit());
    let unhashed = short.rsplit_once("::h").filter(|(_, hash)| is_hash(hash));
    let short = unhashed.map_or(short.as_str(), |(name, _)| name);
    let short = short.trim_start_matches("::");
    if short.is_empty() { full.clone() } else { short.to_owned() }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(r#"Thread 2 (Thread 0x7f (LWP 12) "a (b)"):"#, "12", Some("a (b)"))]
    #[case(r#"Thread 1 (LWP 12 "d"):"#, "12", Some("d"))]
    #[case("Thread 1 (process 12):", "12", None)]
    fn gdb_names_a_thread(#[case] line: &str, #[case] id: &str, #[case] name: Option<&str>) {
        let stack = gdb_thread(line).unwrap();
        assert_eq!((stack.id.as_str(), stack.name.as_deref()), (id, name));
    }

    #[rstest]
    #[case("#0  f (a=..., b=...) at /my (x)/a.c:5", "f", Some(("/my (x)/a.c", 5)), None)]
    #[case("#12 0x0055 in main () at a.c:7", "main", Some(("a.c", 7)), None)]
    #[case("#1  0x007f in ?? () from /lib/libc.so.6", "", None, Some("/lib/libc.so.6"))]
    #[case("#1  0x0055 in Bank::pay(int, void (*)()) ()", "Bank::pay", None, None)]
    #[case("#2  <signal handler called>", "<signal handler called>", None, None)]
    fn gdb_gives_a_frame(
        #[case] line: &str,
        #[case] function: &str,
        #[case] place: Option<(&str, u32)>,
        #[case] library: Option<&str>,
    ) {
        let place = place.map(|(file, line)| (file.to_owned(), line));
        let library = library.map(str::to_owned);
        assert_eq!(gdb_frame(line), Some(Frame { function: function.to_owned(), place, library }));
    }

    #[rstest]
    #[case("std::lock_guard<std::mutex>::lock_guard", "std::lock_guard::lock_guard")]
    #[case("(anonymous namespace)::Queue::pop(int) const", "Queue::pop")]
    #[case("Log<int>::operator<<(int)", "Log::operator<<")]
    #[case("main::$_0::operator()() const", "main::$_0::operator()")]
    #[case("std::string read<int>(int)", "read")]
    #[case("app::Pool$LT$T$GT$::run::_$u7b$$u7b$closure$u7d$$u7d$", "app::Pool::run::{closure}")]
    #[case("operator_table", "operator_table")]
    #[case("app::run::h0123456789abcdef", "app::run")]
    #[case("core::ops::call_once<fn() -> u8, ()>", "core::ops::call_once")]
    #[case("app::main::{closure#0}", "app::main::{closure#0}")]
    fn a_name_is_shortened(#[case] full: &str, #[case] short: &str) {
        assert_eq!(short_name(full), short);
    }
}
