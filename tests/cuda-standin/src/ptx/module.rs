//! The top level of a PTX file: variables and kernels' headers.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::body::{Body, Symbol};
use super::lexer::Lexer;
use super::{Kernel, Parsed, Type};
use crate::alu::Operations;
use crate::machine::GlobalMemory;

#[derive(Default)]
pub struct Module {
    pub kernels: Vec<Arc<Kernel>>,
    /// The addresses of each `.global` and `.const` variable.
    pub variables: HashMap<String, Range<u64>>,
}

impl Module {
    /// Decodes `text`, and places its variables in `memory`.
    pub fn load(text: &str, memory: &mut GlobalMemory) -> Parsed<Self> {
        let mut lexer = Lexer::new(text);
        let mut module = Self::default();
        match module.parse(&mut lexer, memory) {
            Ok(()) => Ok(module),
            Err(reason) => {
                module.unload(memory);
                Err(format!("PTX line {}: {reason}", lexer.line()))
            }
        }
    }

    pub fn unload(self, memory: &mut GlobalMemory) {
        for addresses in self.variables.into_values() {
            memory.free(addresses.start);
        }
    }

    fn parse(&mut self, lexer: &mut Lexer, memory: &mut GlobalMemory) -> Parsed {
        let mut symbols = HashMap::new();
        let mut operations = Operations::default();
        lexer.expect(".version")?;
        lexer.skip_line();
        loop {
            match lexer.take() {
                "" => return Ok(()),
                ".target" | ".file" | ".pragma" => lexer.skip_line(),
                ".address_size" => lexer.expect("64")?,
                ".visible" | ".extern" | ".weak" => {}
                ".shared" => {
                    let variable = Variable::parse(lexer)?;
                    symbols.insert(variable.name, Symbol::Shared(variable.bytes));
                    lexer.expect(";")?;
                }
                space @ (".global" | ".const") => {
                    let variable = Variable::parse(lexer)?;
                    let contents = variable.initial_contents(lexer)?;
                    let address = memory.place(&contents, space == ".const").ok_or("a variable is too large")?;
                    self.variables.insert(variable.name.to_owned(), address..address + contents.len() as u64);
                    symbols.insert(variable.name, Symbol::Address(address));
                }
                ".entry" => self.kernels.push(Arc::new(parse_kernel(lexer, &symbols, &mut operations)?)),
                other => return Err(format!("unsupported directive `{other}`")),
            }
        }
    }
}

fn parse_kernel<'a>(
    lexer: &mut Lexer<'a>,
    symbols: &HashMap<&'a str, Symbol>,
    operations: &mut Operations,
) -> Parsed<Kernel> {
    let mut kernel = Kernel { name: lexer.take().to_owned(), ..Kernel::default() };
    let mut symbols = symbols.clone();
    lexer.expect("(")?;
    while lexer.accept(".param") {
        let parameter = Variable::parse(lexer)?;
        let start = kernel.parameter_bytes().next_multiple_of(parameter.alignment);
        kernel.parameters.push(start..start + parameter.bytes);
        symbols.insert(parameter.name, Symbol::Address(start as u64));
        lexer.accept(",");
    }
    lexer.expect(")")?;
    loop {
        match lexer.take() {
            "{" => return Body::new(kernel, symbols, operations).parse(lexer),
            ".maxntid" => kernel.max_threads = Some(parse_extent(lexer)?.iter().product()),
            ".reqntid" => kernel.required_block = Some(parse_extent(lexer)?),
            ".minnctapersm" | ".maxnreg" => drop(lexer.number()?),
            other => return Err(format!("unsupported directive `{other}`")),
        }
    }
}

fn parse_extent(lexer: &mut Lexer) -> Parsed<[u32; 3]> {
    let sizes = lexer.list(Lexer::number)?;
    Ok([0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |&size| size as u32)))
}

/// A declaration such as `.align 8 .b8 table[64]`.
pub struct Variable<'a> {
    pub name: &'a str,
    pub alignment: usize,
    /// Zero for an array of no stated length.
    pub bytes: usize,
    element: Type,
}

impl<'a> Variable<'a> {
    pub fn parse(lexer: &mut Lexer<'a>) -> Parsed<Self> {
        let alignment = if lexer.accept(".align") { lexer.number()? as usize } else { 1 };
        let element = parse_type(lexer)?;
        let name = lexer.take();
        let mut bytes = element.bytes();
        while lexer.accept("[") {
            bytes *= if lexer.peek() == "]" { 0 } else { lexer.number()? as usize };
            lexer.expect("]")?;
        }
        Ok(Self { name, alignment: alignment.max(element.bytes()).max(1), bytes, element })
    }

    /// Parses the rest of the declaration. Whatever it gives no value for is zero.
    fn initial_contents(&self, lexer: &mut Lexer) -> Parsed<Vec<u8>> {
        let mut contents = Vec::new();
        if lexer.accept("=") {
            let braced = lexer.accept("{");
            for value in lexer.list(Lexer::number)? {
                contents.extend(&value.to_le_bytes()[..self.element.bytes()]);
            }
            if braced {
                lexer.expect("}")?;
            }
        }
        lexer.expect(";")?;
        contents.resize(self.bytes.max(contents.len()), 0);
        Ok(contents)
    }
}

pub fn parse_type(lexer: &mut Lexer) -> Parsed<Type> {
    let token = lexer.take();
    token.strip_prefix('.').and_then(Type::parse).ok_or_else(|| format!("unsupported type `{token}`"))
}
