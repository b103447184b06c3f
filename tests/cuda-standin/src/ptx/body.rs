//! A kernel's body: scopes, declarations, labels and operands.

use std::collections::HashMap;
use std::iter;

use super::lexer::Lexer;
use super::module::{Variable, parse_type};
use super::{Action, Guard, Instruction, Kernel, Operands, Parsed, Slot, decode, fixed, layout, rows};
use crate::alu::Operations;

#[derive(Clone, Copy)]
pub enum Symbol {
    /// `count` registers, with two virtual rows set aside for each.
    Registers {
        first_row: u32,
        count: u32,
        wide: bool,
    },
    Address(u64),
    /// A shared array of this many bytes, which is placed when a kernel first names it. Zero means dynamic.
    Shared(usize),
}

/// An operand as it was written.
pub enum Operand<'a> {
    Name(&'a str),
    Negated(&'a str),
    Number(u64),
    /// `{a, b}` or `a|b`.
    Group(Vec<Operand<'a>>),
    /// `[base+offset]`.
    Address(Box<Operand<'a>>, u64),
}

#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    symbols: HashMap<&'a str, Symbol>,
    labels: HashMap<&'a str, usize>,
}

pub struct Body<'a, 'b> {
    pub operations: &'b mut Operations,
    kernel: Kernel,
    scopes: Vec<Scope<'a>>,
    scope: usize,
    /// Each branch's position, scope and label.
    branches: Vec<(usize, usize, &'a str)>,
    constants: HashMap<u32, u32>,
    shared_addresses: HashMap<&'a str, u64>,
    virtual_rows: u32,
    /// The guard and line of the PTX instruction being decoded, and whether it has yet to be counted.
    guard: Option<Guard>,
    line: u32,
    uncounted: bool,
}

impl<'a, 'b> Body<'a, 'b> {
    pub fn new(kernel: Kernel, symbols: HashMap<&'a str, Symbol>, operations: &'b mut Operations) -> Self {
        Self {
            operations,
            kernel,
            scopes: vec![Scope { symbols, ..Scope::default() }],
            scope: 0,
            branches: Vec::new(),
            constants: HashMap::from([(0, fixed::ZERO)]),
            shared_addresses: HashMap::new(),
            virtual_rows: fixed::COUNT,
            guard: None,
            line: 0,
            uncounted: false,
        }
    }

    /// Parses up to the brace that closes the kernel.
    pub fn parse(mut self, lexer: &mut Lexer<'a>) -> Parsed<Kernel> {
        loop {
            match lexer.take() {
                "" => return Err("the text ends inside a kernel".to_owned()),
                "{" => {
                    self.scopes.push(Scope { parent: Some(self.scope), ..Scope::default() });
                    self.scope = self.scopes.len() - 1;
                }
                "}" => match self.scopes[self.scope].parent {
                    Some(parent) => self.scope = parent,
                    None => return self.finish(),
                },
                ";" => {}
                ".loc" => lexer.skip_line(),
                ".pragma" => drop(lexer.take()),
                ".reg" => self.declare_registers(lexer)?,
                space @ (".shared" | ".local") => self.declare_variable(space, Variable::parse(lexer)?),
                label if lexer.accept(":") => {
                    self.scopes[self.scope].labels.insert(label, self.kernel.instructions.len());
                }
                first => self.parse_instruction(first, lexer)?,
            }
        }
    }

    fn declare_registers(&mut self, lexer: &mut Lexer<'a>) -> Parsed {
        let wide = parse_type(lexer)?.bits() == 64;
        lexer.list(|lexer| {
            let name = lexer.take();
            let mut count = 1;
            if lexer.accept("<") {
                count = lexer.number()? as u32;
                lexer.expect(">")?;
            }
            let first_row = self.reserve_rows(2 * count);
            self.scopes[self.scope].symbols.insert(name, Symbol::Registers { first_row, count, wide });
            Ok(())
        })?;
        lexer.expect(";")
    }

    fn declare_variable(&mut self, space: &str, variable: Variable<'a>) {
        let symbol = if space == ".shared" {
            Symbol::Shared(variable.bytes)
        } else {
            let start = self.kernel.local_bytes.next_multiple_of(variable.alignment);
            self.kernel.local_bytes = start + variable.bytes;
            Symbol::Address(start as u64)
        };
        self.scopes[self.scope].symbols.insert(variable.name, symbol);
    }

    fn parse_instruction(&mut self, mut opcode: &'a str, lexer: &mut Lexer<'a>) -> Parsed {
        (self.guard, self.line, self.uncounted) = (None, lexer.line(), true);
        if opcode == "@" {
            let negated = lexer.accept("!");
            self.guard = Some(Guard { row: self.named_input(lexer.take())?.low, negated });
            opcode = lexer.take();
        }
        let operands = if lexer.peek() == ";" { Ok(Vec::new()) } else { lexer.list(parse_operand) };
        operands
            .and_then(|operands| decode::decode(self, opcode, &operands))
            .map_err(|reason| format!("`{opcode}`: {reason}"))?;
        lexer.expect(";")
    }

    fn finish(mut self) -> Parsed<Kernel> {
        (self.guard, self.uncounted) = (None, false);
        self.emit(Action::Exit, &[], &[])?;
        for &(position, scope, label) in &self.branches {
            let target = self.enclosing(scope).find_map(|scope| scope.labels.get(label));
            let target = *target.ok_or_else(|| format!("unknown label `{label}`"))?;
            self.kernel.instructions[position].action = Action::Branch(target);
        }
        self.kernel.constants = self.constants.into_iter().map(|(value, row)| (row, value)).collect();
        rows::assign(&mut self.kernel, self.virtual_rows as usize);
        Ok(self.kernel)
    }

    pub fn emit(&mut self, action: Action, outputs: &[Slot], inputs: &[Slot]) -> Parsed<&mut Instruction> {
        let mut operands = Operands { inputs: [Slot::ZERO; 5], outputs: [Slot::SINK; 4] };
        operands.inputs.get_mut(..inputs.len()).ok_or("too many inputs")?.copy_from_slice(inputs);
        operands.outputs.get_mut(..outputs.len()).ok_or("too many outputs")?.copy_from_slice(outputs);
        let (position, counted) = (self.kernel.instructions.len(), std::mem::take(&mut self.uncounted));
        let (guard, line) = (self.guard, self.line);
        self.kernel.instructions.push(Instruction { action, guard, operands, line, counted, double_precision: false });
        Ok(&mut self.kernel.instructions[position])
    }

    pub fn emit_branch(&mut self, label: &'a str) -> Parsed {
        self.branches.push((self.kernel.instructions.len(), self.scope, label));
        self.emit(Action::Branch(0), &[], &[]).map(drop)
    }

    pub fn input(&mut self, operand: &Operand<'a>) -> Parsed<Slot> {
        match *operand {
            Operand::Name(name) => self.named_input(name),
            Operand::Number(value) => Ok(self.constant(value)),
            Operand::Negated(name) => {
                let (predicate, row) = (self.named_input(name)?, self.reserve_rows(1));
                decode::compute(self, "not.pred", &[Slot { low: row, ..Slot::SINK }], &[predicate])?;
                Ok(Slot { low: row, ..Slot::ZERO })
            }
            _ => Err("expected a register or a number".to_owned()),
        }
    }

    /// The slots of an operand that may be a group.
    pub fn inputs(&mut self, operand: &Operand<'a>) -> Parsed<Vec<Slot>> {
        operand.members().iter().map(|member| self.input(member)).collect()
    }

    /// The slots of a destination that may be a group.
    pub fn outputs(&self, operand: &Operand<'a>) -> Parsed<Vec<Slot>> {
        let output = |member: &Operand| match *member {
            Operand::Name("_") => Ok(Slot::SINK),
            Operand::Name(name) => self.register(name, fixed::SINK).ok_or_else(|| format!("unknown register `{name}`")),
            _ => Err("expected a register".to_owned()),
        };
        operand.members().iter().map(output).collect()
    }

    pub fn constant(&mut self, value: u64) -> Slot {
        let [low, high] = [value as u32, (value >> 32) as u32].map(|half| {
            *self.constants.entry(half).or_insert_with(|| {
                self.virtual_rows += 1;
                self.virtual_rows - 1
            })
        });
        Slot { low, high }
    }

    fn named_input(&mut self, name: &'a str) -> Parsed<Slot> {
        if let Some(slot) = self.register(name, fixed::ZERO) {
            return Ok(slot);
        }
        if let Some(index) = fixed::SPECIAL_NAMES.iter().position(|&special| special == name) {
            return Ok(Slot { low: fixed::SPECIAL + index as u32, ..Slot::ZERO });
        }
        let value = match self.symbol(name) {
            Some(Symbol::Address(address)) => address,
            Some(Symbol::Shared(0)) => 1 << layout::SHARED_ARRAY_SHIFT,
            Some(Symbol::Shared(bytes)) => *self.shared_addresses.entry(name).or_insert_with(|| {
                self.kernel.shared_arrays.push(bytes);
                (self.kernel.shared_arrays.len() as u64 + 1) << layout::SHARED_ARRAY_SHIFT
            }),
            _ if name == "WARP_SZ" => 32,
            _ => return Err(format!("unknown name `{name}`")),
        };
        Ok(self.constant(value))
    }

    /// A register's slot, in which `missing_half` stands for the high half of a narrow one.
    fn register(&self, name: &str, missing_half: u32) -> Option<Slot> {
        let family = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let (symbol, index) = self.enclosing(self.scope).find_map(|scope| match scope.symbols.get(name) {
            Some(symbol) => Some((symbol, 0)),
            None => scope.symbols.get(family).zip(name[family.len()..].parse().ok()),
        })?;
        let &Symbol::Registers { first_row, count, wide } = symbol else { return None };
        let low = (index < count).then(|| first_row + 2 * index)?;
        Some(Slot { low, high: if wide { low + 1 } else { missing_half } })
    }

    fn symbol(&self, name: &str) -> Option<Symbol> {
        self.enclosing(self.scope).find_map(|scope| scope.symbols.get(name).copied())
    }

    fn enclosing(&self, innermost: usize) -> impl Iterator<Item = &Scope<'a>> {
        iter::successors(Some(&self.scopes[innermost]), |scope| scope.parent.map(|parent| &self.scopes[parent]))
    }

    fn reserve_rows(&mut self, count: u32) -> u32 {
        self.virtual_rows += count;
        self.virtual_rows - count
    }
}

impl Operand<'_> {
    fn members(&self) -> &[Self] {
        match self {
            Self::Group(members) => members,
            single => std::slice::from_ref(single),
        }
    }
}

fn parse_operand<'a>(lexer: &mut Lexer<'a>) -> Parsed<Operand<'a>> {
    if lexer.peek().starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
        return lexer.number().map(Operand::Number);
    }
    Ok(match lexer.take() {
        "!" => Operand::Negated(lexer.take()),
        "{" => {
            let members = lexer.list(parse_operand)?;
            lexer.expect("}")?;
            Operand::Group(members)
        }
        "[" => {
            let base = parse_operand(lexer)?;
            let offset = if lexer.accept("+") || lexer.peek() == "-" { lexer.number()? } else { 0 };
            lexer.expect("]")?;
            Operand::Address(Box::new(base), offset)
        }
        name if lexer.accept("|") => Operand::Group(vec![Operand::Name(name), Operand::Name(lexer.take())]),
        name => Operand::Name(name),
    })
}
