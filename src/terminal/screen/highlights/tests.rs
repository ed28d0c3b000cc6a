use rstest::rstest;

use crate::terminal::screen::{Screen, Size};

/// Between `{` and `}` text is in reverse video, and between `(` and `)` in cyan. `_` is a blank.
fn drawn(rows: &[&str]) -> Screen {
    let mut screen = Screen::new(Size { columns: 30, rows: 8 }, "");
    let text = rows.join("\r\n").replace('_', " ").replace('{', "\x1b[7m").replace('(', "\x1b[36m");
    screen.feed(text.replace(['}', ')'], "\x1b[m").as_bytes());
    screen
}

#[rstest]
#[case::reverse(&["Keep", "{Archive}", "Delete"], &["Archive"])]
#[case::first_row(&["{Keep__________________________}", "Archive"], &["Keep"])]
#[case::in_parts(&["1  Keep", "{2}  {Archive}", "", "{<OK>} <Cancel>"], &["2 Archive", "<OK>"])]
#[case::wide_characters(&["{日本 語}", "other"], &["日本 語"])]
#[case::colour(&["Keep", "(Archive)", "Delete"], &["Archive"])]
#[case::colour_of_two(&["(Yes)", "No"], &["Yes"])]
#[case::pointer(&["? Which", "  Keep", "❯ Archive"], &["Archive"])]
#[case::title_bar(&["{__editor_______________notes__}", "some text"], &[])]
#[case::header(&["", "{PID_USER_CPU%_TIME____________}", "{__1_root_0.0__0:01____________}"], &["1 root 0.0 0:01"])]
#[case::legend(&["", "", "", "", "", "", "{^G} Help {^X} Exit", ""], &[])]
#[case::pager(&["a", "b", "c", "d", "e", "f", "g", "{notes.txt}"], &[])]
#[case::syntax(&["code", "(# comment)", "code", "~"], &[])]
#[case::two_colours(&["(one)", "two", "(three)", "four", "five"], &[])]
fn what_stands_out_on_a_screen(#[case] rows: &[&str], #[case] expected: &[&str]) {
    assert_eq!(drawn(rows).highlights(true), expected);
}

#[rstest]
#[case::cursor_hidden(&["\x1b[?25l? Which", "❯ Keep", "  Archive"], &["Keep"])]
#[case::output_above_a_prompt(&["> list", "  item", "> "], &[])]
#[case::an_earlier_menu(&["\x1b[?25l❯ Keep", "  Archive", "", "Done", "Press a key"], &[])]
fn what_stands_out_among_output(#[case] rows: &[&str], #[case] expected: &[&str]) {
    assert_eq!(drawn(rows).highlights(false), expected);
}
