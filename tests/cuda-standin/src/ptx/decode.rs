//! Turns one PTX instruction into actions.

use super::body::{Body, Operand};
use super::{Access, Action, Collective, Direction, Opcode, Parsed, Shuffle, Slot, Space, Type, Vote, fixed, layout};
use crate::alu;

const UNKNOWN: &str = "unknown instruction";

const SPACES: [(&str, Space); 5] = [
    ("global", Space::Global),
    ("const", Space::Constant),
    ("shared", Space::Shared),
    ("local", Space::Local),
    ("param", Space::Parameter),
];
const CACHE_HINTS: [&str; 8] = ["nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"];
const SCOPES: [&str; 4] = ["cta", "gl", "gpu", "sys"];

pub fn decode<'a>(body: &mut Body<'a, '_>, text: &str, operands: &[Operand<'a>]) -> Parsed {
    let mut opcode = Opcode::new(text);
    match (opcode.name, operands) {
        ("ld" | "ldu" | "st" | "atom" | "red", _) => access(body, &mut opcode, operands)?,
        ("bar" | "barrier", _) => barrier(body, &mut opcode, operands)?,
        ("shfl" | "vote", [result, sources @ .., members]) if opcode.take("sync") => {
            let collective = collective(&mut opcode, sources.len()).ok_or(UNKNOWN)?;
            let inputs = [members].into_iter().chain(sources).map(|operand| body.input(operand));
            let inputs = inputs.collect::<Parsed<Vec<_>>>()?;
            body.emit(Action::Collective(collective), &body.outputs(result)?, &inputs)?;
        }
        ("bra", &[Operand::Name(label)]) => body.emit_branch(label)?,
        ("ret" | "exit", []) => drop(body.emit(Action::Exit, &[], &[])?),
        ("trap", []) => drop(body.emit(Action::Trap, &[], &[])?),
        ("membar", []) => {
            opcode.ignore(&SCOPES);
            body.emit(Action::Fence, &[], &[])?;
        }
        ("activemask", [result]) => drop(body.emit(Action::ActiveMask, &body.outputs(result)?, &[])?),
        ("cvta", [result, address]) => convert_address(body, &mut opcode, result, address)?,
        ("mov", [result @ Operand::Group(_), source]) => unpack(body, &opcode, result, source)?,
        ("mov", [result, source @ Operand::Group(_)]) => pack(body, &opcode, result, source)?,
        (_, [result, sources @ ..]) => return arithmetic(body, text, &mut opcode, result, sources),
        _ => return Err(UNKNOWN.to_owned()),
    }
    opcode.ignore(&["uni"]);
    if opcode.is_understood() { Ok(()) } else { Err(UNKNOWN.to_owned()) }
}

/// Emits the operation that `text` names.
pub fn compute(body: &mut Body, text: &str, outputs: &[Slot], inputs: &[Slot]) -> Parsed {
    let operation = body.operations.get(text, outputs).ok_or(UNKNOWN)?;
    let moves_only = text.starts_with("mov") || text.starts_with("selp");
    body.emit(Action::Compute(operation), outputs, inputs)?.double_precision = text.contains(".f64") && !moves_only;
    Ok(())
}

/// The carry flag is an operation's fourth input and second output.
fn arithmetic<'a>(
    body: &mut Body<'a, '_>,
    text: &str,
    opcode: &mut Opcode,
    result: &Operand<'a>,
    sources: &[Operand<'a>],
) -> Parsed {
    let mut outputs = body.outputs(result)?;
    let mut inputs = sources.iter().map(|source| body.input(source)).collect::<Parsed<Vec<_>>>()?;
    if matches!(opcode.name, "addc" | "subc" | "madc") {
        inputs.resize(3, Slot::ZERO);
        inputs.push(Slot { low: fixed::CARRY, ..Slot::ZERO });
    }
    if opcode.take("cc") {
        outputs.push(Slot { low: fixed::CARRY, ..Slot::SINK });
    }
    compute(body, text, &outputs, &inputs)
}

fn access<'a>(body: &mut Body<'a, '_>, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Parsed {
    let space = opcode.choose(&SPACES).unwrap_or(Space::Generic);
    let elements = opcode.choose(&[("v2", 2), ("v4", 4)]).unwrap_or(1);
    let volatile = opcode.take("volatile");
    opcode.ignore(&CACHE_HINTS);
    opcode.ignore(&SCOPES);
    let &[element] = &opcode.types[..] else { return Err(UNKNOWN.to_owned()) };
    let direction = match opcode.name {
        "ld" | "ldu" => Direction::Load { volatile },
        "st" => Direction::Store,
        _ => Direction::Atomic(alu::atomic(opcode, element).ok_or(UNKNOWN)?),
    };
    let (mut outputs, operands) = match (opcode.name, operands) {
        ("ld" | "ldu" | "atom", [result, rest @ ..]) => (body.outputs(result)?, rest),
        _ => (Vec::new(), operands),
    };
    let [Operand::Address(base, offset), values @ ..] = operands else { return Err("expected an address".to_owned()) };
    let mut inputs = vec![body.input(base)?];
    for value in values {
        inputs.extend(body.inputs(value)?);
    }
    if opcode.name == "red" {
        outputs.push(Slot::SINK);
    }
    let access = Access { direction, space, element, elements, offset: *offset };
    let moved = if opcode.name == "st" { inputs.len() - 1 } else { outputs.len() };
    if moved != elements || !(1..=16).contains(&access.width()) {
        return Err("the operands do not fit the type".to_owned());
    }
    body.emit(Action::Access(Box::new(access)), &outputs, &inputs).map(drop)
}

fn barrier<'a>(body: &mut Body<'a, '_>, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Parsed {
    opcode.ignore(&["sync", "aligned", "cta"]);
    let (action, outputs, inputs) = match operands {
        [members] if opcode.take("warp") => {
            (Action::Collective(Collective::Synchronise), vec![], body.inputs(members)?)
        }
        [Operand::Number(0)] => (Action::Barrier(None), vec![], vec![]),
        [result, Operand::Number(0), predicate] if opcode.take("red") => {
            let vote = opcode.choose(&[("and", Vote::All), ("or", Vote::Any), ("popc", Vote::Count)]).ok_or(UNKNOWN)?;
            (Action::Barrier(Some(vote)), body.outputs(result)?, body.inputs(predicate)?)
        }
        _ => return Err("only barrier 0, for the whole block, is supported".to_owned()),
    };
    body.emit(action, &outputs, &inputs).map(drop)
}

fn collective(opcode: &mut Opcode, sources: usize) -> Option<Collective> {
    match (opcode.name, sources) {
        ("shfl", 3) => opcode
            .choose(&[
                ("up", Shuffle::Up),
                ("down", Shuffle::Down),
                ("bfly", Shuffle::Butterfly),
                ("idx", Shuffle::Index),
            ])
            .map(Collective::Shuffle),
        ("vote", 1) => opcode
            .choose(&[("all", Vote::All), ("any", Vote::Any), ("uni", Vote::Uniform), ("ballot", Vote::Ballot)])
            .map(Collective::Vote),
        _ => None,
    }
}

fn convert_address<'a>(
    body: &mut Body<'a, '_>,
    opcode: &mut Opcode,
    result: &Operand<'a>,
    address: &Operand<'a>,
) -> Parsed {
    let window = match opcode.choose(&SPACES).ok_or(UNKNOWN)? {
        Space::Global | Space::Constant => 0,
        Space::Shared => u64::from(layout::SHARED_WINDOW) << 32,
        Space::Local => u64::from(layout::LOCAL_WINDOW) << 32,
        Space::Parameter | Space::Generic => return Err(UNKNOWN.to_owned()),
    };
    let inputs = [body.input(address)?, body.constant(window)];
    compute(body, if opcode.take("to") { "sub.s64" } else { "add.s64" }, &body.outputs(result)?, &inputs)
}

/// Bits above a narrow register's type are never read, so each piece is only shifted down.
fn unpack<'a>(body: &mut Body<'a, '_>, opcode: &Opcode, result: &Operand<'a>, source: &Operand<'a>) -> Parsed {
    let (pieces, whole) = (body.outputs(result)?, body.input(source)?);
    let piece_bits = opcode.types.first().ok_or(UNKNOWN)?.bits() as usize / pieces.len();
    for (index, &piece) in pieces.iter().enumerate() {
        let start = index * piece_bits;
        let half = Slot { low: if start < 32 { whole.low } else { whole.high }, ..Slot::ZERO };
        let shift = body.constant(start as u64 % 32);
        compute(body, "shr.u32", &[piece], &[half, shift])?;
    }
    Ok(())
}

fn pack<'a>(body: &mut Body<'a, '_>, opcode: &Opcode, result: &Operand<'a>, source: &Operand<'a>) -> Parsed {
    let (outputs, pieces) = (body.outputs(result)?, body.inputs(source)?);
    match (&opcode.types[..], &pieces[..]) {
        ([Type::Unsigned(64)], [low, high]) => {
            compute(body, "mov.b64", &outputs, &[Slot { low: low.low, high: high.low }])
        }
        ([whole], _) => compute(body, &format!("pack.b{}", whole.bits() as usize / pieces.len()), &outputs, &pieces),
        _ => Err(UNKNOWN.to_owned()),
    }
}
