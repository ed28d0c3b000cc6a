//! Whether a task's words ask for the session to be closed, where its workflow does not say.

use std::sync::LazyLock;

use regex::Regex;

use crate::programs::passwords::regex;

/// What stands before the verb of an order, which "the exit node" and "fails to exit" lack.
const LEAD: &str = r"(?: ^ | [.,;:!?*—-]\s | \( | \b(?:
        and|then|please|finally|must|should|now|afterwards|done|finished|also|just|\w+ly
        | (?:forget|remember|sure|need|have)\ to
    )\s ) \s*";
const SESSION: &str = r"(?:(?:the|your|this|that|all|both|any)\s+(?:\w+\s+)?)? `?
    (?:sessions?|interpreter|repl|kernel|debugger|client|shell|console|terminal|connection
        |database|program|python3?|node|gdb|pdb|lldb|psql|sqlite3?)\b `?";
/// What follows an order that is complete, which "stop the program at line 3" is not.
const END: &str = r"\s* (?: [.,;!)] | $ | (?:when|once)\ (?:you|done|finished)
    | (?:after\w*|\w+ly|and|with|using|before|at\ the\ end)\b )";

/// In each, the first group is the order itself.
const ORDERS: [&str; 11] = [
    r"LEAD (quit|exit|log\ ?(?:out|off)|disconnect) (?: END | \s+(?:from|of|out|it|by)\b | \s+SESSION )",
    r"\b(?:before|by|then)\ (quitting|exiting|closing\s+SESSION)\b",
    r"\b(?:when|once)\ you\ [^.]*\ (quit|exit) END",
    r"LEAD ((?:close(?:\ out)?|shut\ down)\s+SESSION)",
    r"LEAD ((?:end|stop|terminate|kill|leave|clean\ up)\s+SESSION | shut\s+SESSION\ down) END",
    // Where the sentence has named no file, for which "it" could stand.
    r"(?:^|[.!?]\s) (?:[^.]*\b(?:and|then)\ )? (close(?:\ it|\ them)? | shut\ it\ down) END",
    r"LEAD ((?:press|send|type|hit|(?:end|finish)\ with)\s+`?(?:ctrl.d|\^d|eof|[\\.]?(?:q|quit|exit)))\b",
    r"\b(SESSION\ (?:is|are|must\ be|should\ be)\ closed)\b",
    r"\b((?:not|never|don.t)\ leave\s+(?:SESSION|it)\s+(?:open|running) | leave\ no\s+SESSION)",
    // German, French, Spanish, Portuguese, Italian and Russian; then Chinese and Japanese.
    r"\b(beenden?|schlie(?:ß|ss)en?|verlassen?|quitte[rz]?|ferme[rz]?|cierr[ae]|sal\ del?|salga
        |feche|saia|chiudi|esci|выйди(?:те)?|закрой(?:те)?)\b",
    r"(退出|关闭|終了して)",
];

static PATTERNS: LazyLock<[Regex; ORDERS.len()]> = LazyLock::new(|| {
    ORDERS.map(|order| {
        let source = order.replace("LEAD", LEAD).replace("SESSION", SESSION).replace("END", END);
        regex(&format!("(?ixm){source}"))
    })
});
static NEGATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)(\b(no|not|never)|n['’]t)\s+((need|have) to |\w+ly |just )?$"));

/// The words by which a task asks for the session to be closed.
pub fn to_close(task: &str) -> Option<&str> {
    let found = PATTERNS.iter().flat_map(|pattern| pattern.captures_iter(task));
    let mut orders = found.filter_map(|found| found.get(1));
    orders.find(|order| !NEGATION.is_match(&task[..order.start()])).map(|order| order.as_str())
}

#[cfg(test)]
mod tests {
    use super::to_close;

    const ASKING: &str = r"Print it. Then exit.
        …, and quit gdb.
        Close the session.
        Print the sum and close it.
        Close your Python session when done
        Then leave the debugger.
        End the session cleanly.
        Do not edit the file. Quit.
        Print it, then stop Python.
        Print it and press Ctrl-D.
        When you are done exit with code 0.
        Print it before quitting.
        Write it to out.txt, and exit the interpreter.
        Close the database when you are done.
        Don't forget to quit.
        Do not forget to close the session.
        Don't leave the session open.
        Leave no sessions running.
        Make sure the session is closed when you finish.
        Close `sqlite3`.
        Then gracefully exit.
        End with \q.
        Close it once you have the answer.
        When you have the answer quit.
        Kill the session when done.
        Shut the session down.
        Close out the session.
        Clean up your session afterwards.
        Gib die Summe aus und beende Python.
        打印总和,然后退出。";

    const NOT_ASKING: &str = "Print the sum of the readings.
        Report its exit code.
        Exit codes matter here.
        Why does it exit with code 3?
        Do not quit.
        Don't close the session.
        There is no need to quit.
        Answer without exiting.
        Leave the session open.
        Close ticket 7 in the tracker.
        End your reply with the sum.
        Find which loop exits early.
        Which exit node is the slowest?
        Print the mean close.
        Count the disconnect events.
        Leave every other connection alone.
        Stop the program at line 3.
        Stop the program when i is 500.
        Leave the debugger paused at the breakpoint.
        Leave the session for me to inspect.
        Terminate the connection that holds the lock.
        Find out why the program fails to exit.
        Set a breakpoint on `exit`.
        Find who calls sys.exit(3).
        Print the total just before exit.
        Write the total to out.txt and close it.
        Print the columns open, high, low, close.";

    #[test]
    fn a_task_asks_to_close_by_an_order() {
        let missed = ASKING.lines().filter(|task| to_close(task.trim()).is_none());
        let imagined = NOT_ASKING.lines().filter(|task| to_close(task.trim()).is_some());
        assert_eq!(Vec::from_iter(missed.chain(imagined)), [""; 0]);
    }
}
