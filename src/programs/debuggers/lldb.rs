//! Reads what the stop hook in `shims/lldbinit` prints: a backtrace, the threads, the source line
//! and the variables, in lldb's own formats. The hook needs no Python, which lldb often lacks.

use std::sync::LazyLock;

use regex::Regex;

use crate::protocol::{Frame, Inside, LocalsExtent, Stop};

const LOCALS: usize = 60;
const VALUE_BYTES: usize = 400;

struct Formats {
    backtrace: Regex,
    frame: Regex,
    thread: Regex,
    source: Regex,
    variable: Regex,
    /// A backtrace has no paths, so a library is known by its module or its function.
    library: Regex,
    needless: Regex,
}

static FORMATS: LazyLock<Option<Formats>> = LazyLock::new(|| {
    let place =
        r"(?<module>[^` ]+)`(?<call>.*?)(?: at (?<file>[^:]+):(?<line>[0-9]+)(?::[0-9]+)?)?";
    let regex = |source: &str| Regex::new(source).ok();
    Some(Formats {
        backtrace: regex(r"^[* ] thread #([0-9]+)(?:,|$)")?,
        frame: regex(&format!(r"^[* ]+frame #[0-9]+: (?<pc>\S+)(?: {place})?(?: \[[a-z]+\])*$"))?,
        thread: regex(&format!(
            r"^(?<selected>[* ]) thread #(?<name>[0-9]+): tid = \S+ \S+ {place}(?:, (?:name|queue|stop reason) = .*)?$"
        ))?,
        source: regex(r"^\[0x[0-9a-f]+-0x[0-9a-f]+\): (.+?):([0-9]+)(?::[0-9]+)?$")?,
        variable: regex(r"^\(.*?\) ([^ ()]+) =(?: (.*))?$")?,
        library: regex(
            r"(?x)^(lib(c|m|pthread|gcc_s|stdc\+\+|c\+\+(abi)?|[a-z]*san|dyld)[.-]|libsystem_|libstd-|ld-|dyld`)
              |`([^(<]*\ )?(<|_\$LT\$|&|mut\ |dyn\ )*((std|core|alloc|__gnu_cxx|__rustc)(::|\.\.)|_*rust_)
              |`(<[^:]*\ as\ |_\$LT\$[^.]*\$u20\$as)",
        )?,
        needless: regex(
            r#"0x[0-9a-f]+ (?<quote>")|\[[0-9]+\] = |::h[0-9a-f]{16}\b|(?<hex>0x)0{4,15}"#,
        )?,
    })
});

/// What one run of the hook printed.
#[derive(Default)]
struct Printed<'a> {
    thread: &'a str,
    is_step: bool,
    stack: Vec<Call<'a>>,
    /// Whether each is the selected one, its number, and its innermost frame.
    threads: Vec<(bool, &'a str, Call<'a>)>,
    source: Option<(&'a str, u64)>,
    locals: Vec<(String, String)>,
}

#[derive(PartialEq)]
struct Call<'a> {
    pc: &'a str,
    frame: Frame,
    arguments: &'a str,
    is_users: bool,
}

pub fn read(texts: &[String]) -> Option<Stop> {
    let formats = FORMATS.as_ref()?;
    let mut runs: Vec<Printed> = texts.iter().map(|text| formats.parse(text)).collect();
    runs.retain(|run| !run.thread.is_empty());
    // It runs for each thread that has a reason to stop. lldb stays with the selected one if it can.
    let last = runs.last()?;
    let of_this_stop = || runs.iter().filter(|run| run.threads == last.threads);
    let is_selected = |run: &&Printed| run.threads.iter().any(|it| it.0 && it.1 == run.thread);
    formats.stop(of_this_stop().rfind(is_selected).or(of_this_stop().next())?)
}

impl Formats {
    fn parse<'a>(&self, text: &'a str) -> Printed<'a> {
        let mut printed = Printed::default();
        for line in text.lines() {
            if let Some(found) = self.variable.captures(line) {
                let value = found.get(2).map_or("", |it| it.as_str());
                printed.locals.push((found[1].to_owned(), value.to_owned()));
            } else if let Some((_, value)) = printed.locals.last_mut() {
                add_member(value, line.trim());
            } else if let Some(found) = self.frame.captures(line) {
                printed.stack.push(self.call(&found));
            } else if let Some(found) = self.thread.captures(line) {
                let name = found.name("name").map_or("", |it| it.as_str());
                printed.threads.push((&found["selected"] == "*", name, self.call(&found)));
            } else if let Some((_, [number])) = self.backtrace.captures(line).map(|it| it.extract())
            {
                printed.thread = number;
                printed.is_step =
                    line.contains("stop reason = step") || line.contains("= instruction step");
            } else if let Some((_, [file, line])) =
                self.source.captures(line).map(|it| it.extract())
            {
                printed.source = Some((file, line.parse().unwrap_or(0)));
            }
        }
        printed
    }

    fn call<'a>(&self, found: &regex::Captures<'a>) -> Call<'a> {
        let group = |name| found.name(name).map_or("", |it| it.as_str());
        let call = group("call").rsplit(" [inlined] ").next().unwrap_or_default();
        let (function, arguments) = split_call(call);
        let is_library = self.library.is_match(&format!("{}`{call}", group("module")));
        Call {
            pc: group("pc"),
            frame: Frame {
                function: self.tidied(function),
                file: group("file").to_owned(),
                line: group("line").parse().unwrap_or(0),
            },
            arguments,
            is_users: !is_library && !group("file").is_empty(),
        }
    }

    fn tidied(&self, text: &str) -> String {
        self.needless.replace_all(text, "$quote$hex").into_owned()
    }

    fn stop(&self, printed: &Printed) -> Option<Stop> {
        let Printed { stack, thread, is_step, .. } = printed;
        let has_source = printed.source.is_some_and(|(file, _)| file.starts_with('/'));
        let nearest = stack.iter().position(|call| call.is_users);
        let up = nearest.filter(|_| !(*is_step && has_source)).unwrap_or(0);
        let callers = || stack.iter().skip(up + 1);
        let mut own = stack.get(up).map(|call| call.frame.clone());
        let (mut locals, mut extent) = (printed.locals.clone(), LocalsExtent::All);
        if up > 0 {
            (locals, extent) = (split_arguments(stack[up].arguments), LocalsExtent::Arguments);
        } else if let Some((file, line)) = printed.source {
            own = Some(Frame { file: file.to_owned(), line, ..own.unwrap_or_default() });
        }
        let own = own?;
        let is_known = |(name, value): &(String, String)| {
            !name.starts_with("__") && !value.contains("available>") && !value.starts_with("<Could")
        };
        let tidied = |(name, value): (String, String)| (name, self.tidied(&value));
        let others =
            printed.threads.iter().filter(|(_, name, call)| name != thread && call.is_users);
        let returns_to: Vec<&str> = callers().map(|call| call.pc).collect();
        Some(Stop {
            frame_id: format!("{thread} {} {}", own.function, returns_to.join(" ")),
            frames: std::iter::once(own)
                .chain(callers().filter(|call| call.is_users).map(|call| call.frame.clone()))
                .collect(),
            inside: up
                .checked_sub(1)
                .map(|called| Inside { function: stack[called].frame.function.clone(), up }),
            locals: locals.into_iter().filter(is_known).take(LOCALS).map(tidied).collect(),
            extent,
            threads: others
                .map(|(_, name, call)| ((*name).to_owned(), call.frame.clone()))
                .collect(),
            is_step: *is_step,
        })
    }
}

/// lldb gives each member of a value a line of its own.
fn add_member(value: &mut String, member: &str) {
    if member.is_empty()
        || value.len() > VALUE_BYTES
        || value.matches('{').count() <= value.matches('}').count()
    {
        return;
    }
    if !value.ends_with('{') && member != "}" {
        value.push_str(", ");
    }
    value.push_str(member);
}

/// The function's name and its arguments. A name may hold brackets too, as `operator()` does.
fn split_call(call: &str) -> (&str, &str) {
    let is_in_name =
        |rest: &str| ["(anonymous ", "()(", "()>"].iter().any(|start| rest.starts_with(start));
    let opening = call.match_indices('(').map(|(at, _)| at).find(|&at| !is_in_name(&call[at..]));
    match opening.zip(call.rfind(')')).filter(|(opening, closing)| opening < closing) {
        Some((opening, closing)) => (&call[..opening], &call[opening + 1..closing]),
        None => (call.split(" + ").next().unwrap_or(call), ""),
    }
}

fn split_arguments(list: &str) -> Vec<(String, String)> {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let mut arguments: Vec<(String, String)> = Vec::new();
    for part in list.split(", ") {
        if let Some((name, value)) = part.split_once('=').filter(|(name, _)| is_name(name)) {
            arguments.push((name.to_owned(), value.to_owned()));
        } else if let Some((_, value)) = arguments.last_mut() {
            *value = format!("{value}, {part}");
        }
    }
    arguments
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::protocol::Notice;
    use crate::wording::Audience;

    const AT_A_BREAKPOINT: &str = r#"* thread #1, name = 'a', stop reason = breakpoint 1.1
  * frame #0: 0x01 a`add(a=40) at a.c:8:9
    frame #1: 0x02 a`main at a.c:16:17 [opt]
    frame #2: 0x03 libc.so.6`__libc_start_call_main(argc=1) at start.h:58:16
    frame #3: 0x04 a`_start + 33
Process 7 stopped
* thread #1: tid = 7, 0x01 a`add(a=40) at a.c:8:9, name = 'a', stop reason = breakpoint 1.1
  thread #2: tid = 8, 0x05 a`spin(n=1) at a.c:3:1, name = 'a'
  thread #3: tid = 9, 0x06 libc.so.6`pause at pause.c:29:10, name = 'a'
[0x01-0x02): /p/src/a.c:8:9
(int (*)(int)) f = 0x0000000000000000
(char *) s = 0x0000555555556004 "abc"
(int) gone = <variable not available>

(point) p = {
  x = 1
  y = {...}
}
"#;
    const IN_A_LIBRARY: &str = r#"* thread #1, name = 'a', stop reason = signal SIGABRT
  * frame #0: 0x01 libc.so.6`__GI_abort at abort.c:79:7
    frame #1: 0x02 a`core::panicking::panic::h0123456789abcdef at panicking.rs:7:1
    frame #2: 0x03 a`<usize as core::slice::SliceIndex<[T]>>::index(self=7) at index.rs:2:1
    frame #3: 0x04 a`<&dyn core::ops::Fn<()>>::call at function.rs:2:1
    frame #4: 0x05 a`a::check::h0123456789abcdef(n=42, s="x, y") at a.rs:8:2
(int) signo = 6
"#;
    const IN_THE_USERS_FORMAT: &str = "* thread #1\n  * mine\n[0x01-0x02): /p/a.c:8\n(int) n = 1\n";

    #[rstest]
    #[case(
        AT_A_BREAKPOINT,
        "/p/src/a.c:8",
        r#"locals: f=0x0, s="abc", p={x = 1, y = {...}}; called from main a.c:16; other threads: 2 in spin a.c:3"#
    )]
    #[case(
        IN_A_LIBRARY,
        "a.rs:8",
        r#"inside <&dyn core::ops::Fn<()>>::call; `up 4` selects your frame; arguments: n=42, s="x, y""#
    )]
    #[case(IN_THE_USERS_FORMAT, "/p/a.c:8", "locals: n=1")]
    fn the_hooks_output_is_read(#[case] text: &str, #[case] at: &str, #[case] remark: &str) {
        let stop = read(&[text.to_owned()]).unwrap();
        assert_eq!(stop.at().unwrap(), at);
        assert_eq!(Notice::Stopped { stop: stop.into() }.wording("").to(Audience::Model), remark);
    }
}
