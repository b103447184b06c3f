//! Opcodes such as `cvt.rn.f32.s32`, and the types that they name.

/// A PTX type. Untyped bits count as unsigned, and a predicate as one unsigned bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

impl Type {
    pub fn parse(name: &str) -> Option<Self> {
        if name == "pred" {
            return Some(Self::Unsigned(1));
        }
        match (name.get(..1)?, name[1..].parse().ok()?) {
            ("b" | "u", bits @ (8 | 16 | 32 | 64)) => Some(Self::Unsigned(bits)),
            ("s", bits @ (8 | 16 | 32 | 64)) => Some(Self::Signed(bits)),
            ("f", bits @ (16 | 32 | 64)) => Some(Self::Float(bits)),
            _ => None,
        }
    }

    pub fn bits(self) -> u32 {
        let (Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits)) = self;
        bits
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// Extends this type's part of a register to 64 bits.
    #[inline(always)]
    pub fn extend(self, register: u64) -> u64 {
        let spare = 64 - self.bits();
        if self.is_signed() { ((register << spare) as i64 >> spare) as u64 } else { register << spare >> spare }
    }

    /// The integer that a register holds.
    pub fn integer(self, register: u64) -> i128 {
        if self.is_signed() { (self.extend(register) as i64).into() } else { self.extend(register).into() }
    }

    /// The nearest integer that this type can hold.
    pub fn saturate(self, value: i128) -> i128 {
        let end = 1 << (self.bits() - u32::from(self.is_signed()));
        value.clamp(if self.is_signed() { -end } else { 0 }, end - 1)
    }
}

/// An opcode whose modifiers are taken as they are understood, so that any left over can be refused.
pub struct Opcode<'a> {
    pub name: &'a str,
    pub types: Vec<Type>,
    modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        let mut opcode = Self { name: parts.next().unwrap_or_default(), types: Vec::new(), modifiers: Vec::new() };
        for part in parts {
            match Type::parse(part) {
                Some(kind) => opcode.types.push(kind),
                None => opcode.modifiers.push(part),
            }
        }
        opcode
    }

    pub fn take(&mut self, modifier: &str) -> bool {
        self.choose(&[(modifier, ())]).is_some()
    }

    /// Takes the first modifier that is among `choices`.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        let (index, value) = self.modifiers.iter().enumerate().find_map(|(index, modifier)| {
            choices.iter().find(|(name, _)| name == modifier).map(|&(_, value)| (index, value))
        })?;
        self.modifiers.remove(index);
        Some(value)
    }

    /// Drops modifiers that make no difference to an interpreter.
    pub fn ignore(&mut self, modifiers: &[&str]) {
        self.modifiers.retain(|modifier| !modifiers.contains(modifier));
    }

    pub fn is_understood(&self) -> bool {
        self.modifiers.is_empty()
    }
}
