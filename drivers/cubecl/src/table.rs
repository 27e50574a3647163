//! An operation of CubeCL is a row: a real `#[cube]` function, and the same thing as text.

pub struct Row<Expand> {
    pub name: &'static str,
    /// `$0` is an operand, `$a` one that must not be a bare literal, and `$T` the type that is worked on.
    pub template: &'static str,
    pub expand: Expand,
}

impl<Expand> Row<Expand> {
    /// Of a binary operator, or nothing.
    pub fn symbol(&self) -> &'static str {
        self.template.strip_prefix("$a ").and_then(|rest| rest.split(' ').next()).unwrap_or("")
    }

    pub fn takes_place(&self, operand: usize) -> bool {
        if operand == 0 { self.template.starts_with("$a.") } else { self.borrows() }
    }

    /// Whether it takes both its operands by reference.
    pub fn borrows(&self) -> bool {
        self.template.contains("(&$")
    }

    /// The macro expands both sides of `&&` and `||` if each is made of operators, casts and variables.
    pub fn is_operator(&self) -> bool {
        !self.symbol().is_empty() || self.template.starts_with(['-', '!'])
    }
}
