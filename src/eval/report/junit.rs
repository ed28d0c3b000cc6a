//! The report as JUnit XML: a test suite for each mode, and a test case for each run.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{EvalReport, Mode, ReportRow, ReportRun};
use crate::eval::trial::Verdict;

type Xml = Writer<Vec<u8>>;

impl EvalReport {
    pub fn junit(&self) -> io::Result<Vec<u8>> {
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites").write_inner_content(|xml| {
            let mut modes = self.summaries().into_iter().map(|summary| summary.mode);
            modes.try_for_each(|mode| self.write_suite(xml, mode))?;
            if self.interrupted { write_interruption(xml) } else { Ok(()) }
        })?;
        Ok(xml.into_inner())
    }

    fn write_suite(&self, xml: &mut Xml, mode: Mode) -> io::Result<()> {
        let rows = self.rows.iter().filter(|row| row.mode == mode);
        let runs: Vec<_> =
            rows.flat_map(|row| row.runs.iter().map(move |run| (row, run))).collect();
        let count = |tag| runs.iter().filter(|(_, run)| self.tag(mode, run) == Some(tag)).count();
        let counts = [
            ("tests", runs.len() + self.skipped.len()),
            ("failures", count("failure")),
            ("errors", count("error")),
            ("skipped", count("skipped") + self.skipped.len()),
        ];
        let mut suite = xml.create_element("testsuite").with_attribute(("name", mode.name()));
        for (name, count) in counts {
            suite = suite.with_attribute((name, &*count.to_string()));
        }
        suite.write_inner_content(|xml| {
            xml.create_element("properties").write_inner_content(|xml| {
                let seed = [("name", "seed"), ("value", &self.seed.to_string())];
                xml.create_element("property").with_attributes(seed).write_empty().map(drop)
            })?;
            runs.iter().try_for_each(|(row, run)| self.write_case(xml, row, run))?;
            for skipped in &self.skipped {
                let names = [("classname", mode.name()), ("name", &legal(&skipped.workflow))];
                let message = legal(&format!("it needs {}", skipped.missing.join(" and ")));
                xml.create_element("testcase").with_attributes(names).write_inner_content(
                    |xml| {
                        xml.create_element("skipped")
                            .with_attribute(("message", &*message))
                            .write_empty()
                            .map(drop)
                    },
                )?;
            }
            Ok(())
        })?;
        Ok(())
    }

    /// A baseline that is only there for comparison must not turn a build red.
    fn tag(&self, mode: Mode, run: &ReportRun) -> Option<&'static str> {
        match run.trial.verdict {
            Verdict::Passed => None,
            _ if !self.decides(mode) => Some("skipped"),
            Verdict::Wrong | Verdict::WrongWay | Verdict::TimedOut => Some("failure"),
            Verdict::Crashed | Verdict::Error => Some("error"),
        }
    }

    fn write_case(&self, xml: &mut Xml, row: &ReportRow, run: &ReportRun) -> io::Result<()> {
        let trial = &run.trial;
        let name = match row.runs.len() {
            1 => legal(&row.workflow),
            _ => legal(&format!("{} (run {})", row.workflow, run.number)),
        };
        let time = trial.seconds.to_string();
        let names = [("classname", row.mode.name()), ("name", &name), ("time", &time)];
        let case = xml.create_element("testcase").with_attributes(names);
        let Some(tag) = self.tag(row.mode, run) else { return case.write_empty().map(drop) };
        let causes = legal(&trial.failures.join("\n"));
        let about = [
            ("type", trial.verdict.name()),
            ("message", causes.lines().next().unwrap_or_default()),
        ];
        case.write_inner_content(|xml| {
            xml.create_element(tag)
                .with_attributes(about)
                .write_text_content(BytesText::new(&causes))?;
            let transcript = legal(&trial.transcript);
            xml.create_element("system-out")
                .write_text_content(BytesText::new(&transcript))
                .map(drop)
        })?;
        Ok(())
    }
}

/// The runs that are missing must not leave a build green.
fn write_interruption(xml: &mut Xml) -> io::Result<()> {
    let suite = [("name", "evaluation"), ("tests", "1"), ("errors", "1")];
    xml.create_element("testsuite").with_attributes(suite).write_inner_content(|xml| {
        let case = [("classname", "evaluation"), ("name", "every run was made")];
        let error = ("message", "the evaluation was interrupted");
        xml.create_element("testcase").with_attributes(case).write_inner_content(|xml| {
            xml.create_element("error").with_attribute(error).write_empty().map(drop)
        })?;
        Ok(())
    })?;
    Ok(())
}

/// XML has no way to write most control characters, escaped or not.
fn legal(text: &str) -> String {
    let is_illegal = |c: char| {
        c < ' ' && !matches!(c, '\t' | '\n' | '\r') || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    text.replace(is_illegal, "\u{fffd}")
}
