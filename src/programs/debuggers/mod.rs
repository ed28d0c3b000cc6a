//! The table of a profile that describes a debugger, and reading its stops from its output.

mod lldb;
pub mod sources;

use serde::Deserialize;

use super::profile::Pattern;
use crate::protocol::{Frame, Stop};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Debugger {
    /// Commands that let the debuggee run.
    pub resumes: Pattern,
    /// Commands that end it without a word.
    pub kills: Pattern,
    /// Lines that say where it has stopped, in the groups `line`, `function`, and `file` or `class`.
    stopped: Vec<Pattern>,
    /// That of the file in which a `class` is defined.
    source_extension: String,
    /// A line after which it is at no known place: it has ended, say.
    pub nowhere: Pattern,
    /// The prompt that it shows while the debuggee runs, if it takes commands then.
    pub running_prompt: Pattern,
    /// The command that stops the debuggee at that prompt.
    pub pause: String,
    /// The line with which it passes on the system's refusal to attach.
    pub attach_refused: Pattern,
    hook: Option<StopHook>,
}

/// A hook that prints the answers of the debugger's own commands, and so needs a reader of its own.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum StopHook {
    Lldb,
}

impl Debugger {
    pub(super) fn patterns(&self) -> impl Iterator<Item = (&'static str, &Pattern)> {
        let single = [
            ("[debugger] resumes", &self.resumes),
            ("[debugger] kills", &self.kills),
            ("[debugger] nowhere", &self.nowhere),
            ("[debugger] running_prompt", &self.running_prompt),
            ("[debugger] attach_refused", &self.attach_refused),
        ];
        single.into_iter().chain(self.stopped.iter().map(|it| ("[debugger] stopped", it)))
    }

    /// The place that a line of output names. One that names no file is in that of `earlier`, and
    /// one with no line says only that there is a stop.
    pub fn place_in(&self, line: &str, earlier: Option<&Frame>) -> Option<Frame> {
        let groups = self.stopped.iter().find_map(|pattern| pattern.captures(line))?;
        let group = |name| groups.name(name).map(|it| it.as_str().to_owned());
        let Some(line) = group("line") else { return Some(Frame::default()) };
        // A locale may put separators in the number.
        let line = line.replace([',', '.'], "").parse().ok()?;
        let file_of = |class: String| {
            let outermost = class.split('$').next().unwrap_or_default();
            format!("{}.{}", outermost.replace('.', "/"), self.source_extension)
        };
        match group("file").or(group("class").map(file_of)) {
            Some(file) => {
                Some(Frame { function: group("function").unwrap_or_default(), file, line })
            }
            None => Some(Frame { line, ..earlier?.clone() }),
        }
    }

    /// The latest stop in what its hook has printed, a text for each time that it ran.
    pub fn read_hook(&self, texts: &[String]) -> Option<Stop> {
        match self.hook? {
            StopHook::Lldb => lldb::read(texts),
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::programs::Programs;

    #[rstest]
    #[case("gdb", "Breakpoint 1, add (a=40, b=2) at src/a.c:8", Some("add src/a.c:8"))]
    #[case("gdb", "Thread 2 \"a\" hit Breakpoint 1, w (s=0x1 \"x) y\") at a.c:3", Some("w a.c:3"))]
    #[case("gdb", "0x000055555555522a in main (argc=1) at a.c:16", Some("main a.c:16"))]
    #[case("gdb", "9\t    return sum;", Some("earlier e.c:9"))]
    #[case("gdb", "Run till exit from #0  add (a=40, b=2) at a.c:8", None)]
    #[case("gdb", "#1  0x000055555555522a in main (argc=1) at a.c:16", None)]
    #[case("lldb", "    frame #0: 0x0000555555555193 a`add(a=4) at a.c:8:9", Some("add a.c:8"))]
    #[case("pdb", "> /a (b)/c.py(3)<module>()->None", Some("<module> /a (b)/c.py:3"))]
    #[case(
        "dlv",
        "> main.(*T).add() ./a.go:5 (hits goroutine(1):1) (PC: 0x1)",
        Some("main.(*T).add ./a.go:5")
    )]
    #[case(
        "dlv",
        "> [unrecovered-panic] runtime.f() /go/p.go:9 (PC: 0x1)",
        Some("runtime.f /go/p.go:9")
    )]
    #[case(
        "jdb",
        "Step completed: \"thread=main\", a.B$C.<init>(), line=1,204 bci=0",
        Some("<init> a/B.java:1204")
    )]
    fn a_line_names_a_place(#[case] name: &str, #[case] line: &str, #[case] place: Option<&str>) {
        let programs = Programs::built_in();
        let debugger = programs.named(name).debugger.as_ref().unwrap();
        let earlier = Frame { function: "earlier".into(), file: "e.c".into(), line: 1 };
        let found = debugger.place_in(line, Some(&earlier));
        assert_eq!(
            found.map(|it| format!("{} {}", it.function, it.at().unwrap())).as_deref(),
            place
        );
    }
}
