//! What the interpreter computes, and the faults that it reports.

use spmd_ir::graph::{CheckKind, Fault, FaultKind, Graph, Inputs, Interpreter, Node, Program, Projection};
use spmd_ir::types::{Binary, Layout, Scalar};

use crate::writer::{Writer, enum_layout};

/// The elements of `x`.
struct Slice(&'static [u64]);

impl Inputs for Slice {
    fn extent(&self, _: usize, _: usize) -> u64 {
        self.0.len() as u64
    }

    fn read(&self, _: usize, index: &[u64], _: u32, _: Scalar) -> u64 {
        self.0[index[0] as usize]
    }

    fn previous(&self, _: usize) -> u64 {
        unreachable!("these kernels have no `#[previous]`")
    }
}

/// The elements at `0..N`, from one interpreter.
fn run_elements<const N: usize>(graph: &Graph, x: &'static [u64]) -> [Result<u64, Fault>; N] {
    let (program, mut interpreter) = (Program::new(graph).unwrap(), Interpreter::default());
    std::array::from_fn(|i| interpreter.run(&program, &Slice(x), [i as u64, 0, 0, 0]).map(|scalars| scalars[0]))
}

#[test]
fn index_fault_in_a_loop_reports_its_source_location() {
    let mut w = Writer::new();
    let (sum, mut location) = (w.var(), 0);
    w.counted_loop(3, |w, label, k| {
        let index = w.push(Node::Binary(Binary::Add, w.i, k));
        let element = w.load_x(index);
        location = element.0 as u16;
        let small = w.compare_below(element, 10);
        w.jump_if(small, Node::Continue(label));
        w.add_to(sum, element);
    });
    let fault = Fault { kind: FaultKind::Index { index: 4, len: 4 }, location };
    assert_eq!(run_elements(&w.finish_with(sum), &[10, 1, 20, 400]), [Ok(30), Ok(420), Err(fault)]);
}

#[test]
fn division_faults_where_rust_panics() {
    let mut w = Writer::new();
    let (min, divisor) = (w.push(Node::Const(Scalar::I8, 0x80)), w.load_x(w.i));
    let divisor = w.push(Node::Cast(Scalar::I8, divisor));
    let remainder = w.push(Node::Binary(Binary::Rem, min, divisor));
    let results = run_elements(&w.finish(Layout::scalar(Scalar::I8), remainder), &[3, 0, 0xff]);
    let expected = [Ok(0xfe), Err(FaultKind::DivisionByZero), Err(FaultKind::DivisionOverflow)];
    assert_eq!(results.map(|result| result.map_err(|fault| fault.kind)), expected);
}

#[test]
fn failed_check_reports_its_message() {
    let mut w = Writer::new();
    let (first, i) = (w.compare_below(w.i, 1), w.i);
    w.push(Node::Check(first, CheckKind::Assert("too far".into())));
    let [first, second] = run_elements(&w.finish(Layout::scalar(Scalar::U64), i), &[]);
    assert_eq!((first, second.unwrap_err().kind.to_string()), (Ok(0), "too far".into()));
}

#[test]
fn locals_are_zeroed_for_each_element() {
    let mut w = Writer::new();
    let local = w.local(Layout::scalar(Scalar::U64).array(2));
    let (zero, seven) = (w.int(0), w.int(7));
    w.store(local, &[Projection::Index(w.i)], seven);
    let result = w.load(local, &[Projection::Index(zero)]);
    assert_eq!(run_elements(&w.finish(Layout::scalar(Scalar::U64), result), &[]), [Ok(7), Ok(0)]);
}

#[test]
fn an_enum_result_is_always_a_variant() {
    let mut w = Writer::new();
    let result = w.push(Node::Cast(Scalar::U8, w.i));
    assert_eq!(run_elements(&w.finish(enum_layout(), result), &[]), [7, 1, 2, 7].map(Ok));
}
