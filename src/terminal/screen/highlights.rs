use super::rows::Rows;
pub fn on_screen(_: Rows) -> Vec<String> { Vec::new() }
pub fn in_last_menu(_: Rows) -> Vec<String> { Vec::new() }
