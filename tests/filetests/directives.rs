//! Parses the input of a file test: its directives, and then its function.

use spmd_ir::ssa::{KernelBody, LocalArray};
use spmd_ir::text::parse_function;
use spmd_ir::types::{Layout, Param, ParamKind, Scalar};

/// The input of a file test.
#[derive(Default)]
pub struct FileTest {
    /// What follows each `test` directive.
    pub commands: Vec<String>,
    pub body: KernelBody,
    /// The constant block.
    pub constants: Vec<u8>,
    /// The size of the argument block.
    argument_bytes: usize,
}

fn parse_scalar(name: &str) -> Scalar {
    Scalar::ALL.into_iter().find(|ty| ty.name() == name).unwrap_or_else(|| panic!("`{name}` is not a scalar type"))
}

pub fn parse_file_test(input: &str) -> FileTest {
    let (mut test, mut code, mut stack_size) = (FileTest::default(), String::new(), 0);
    for line in input.lines() {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("test", command) => test.commands.push(command.into()),
            ("param" | "constant", declaration) => test.add_param(declaration),
            ("axis", name) => test.body.signature.dims.push(name.into()),
            ("result", ty) => test.body.signature.outputs.push(Layout::scalar(parse_scalar(ty))),
            ("local", ty) => {
                let (elem, len) = ty.trim_matches(['[', ']']).split_once("; ").expect("`[TYPE; LEN]`");
                let (elem, len) = (parse_scalar(elem), len.parse::<u32>().unwrap());
                let scalar_fields = (0..len).map(|k| (k * elem.bytes(), elem)).collect();
                test.body.locals.push(LocalArray { offset: stack_size, size: len * elem.bytes(), scalar_fields });
                stack_size += (len * elem.bytes()).next_multiple_of(8);
            }
            _ => code += line,
        }
        // A directive becomes a blank line, so that errors have the file's line numbers.
        code.push('\n');
    }
    let body = &mut test.body;
    body.function = parse_function(&code, &body.signature).unwrap_or_else(|error| panic!("{error}"));
    body.function.stack_size += stack_size;
    body.scalar_fields = body.signature.scalar_fields();
    test
}

impl FileTest {
    /// Adds the parameter `NAME: TYPE`, or the constant `NAME: TYPE = VALUES`.
    fn add_param(&mut self, declaration: &str) {
        let (declaration, values) = declaration.split_once(" = ").map_or((declaration, None), |(d, v)| (d, Some(v)));
        let (name, ty) = declaration.split_once(": ").expect("`NAME: TYPE`");
        let kind = if ty.starts_with('[') { ParamKind::Slice } else { ParamKind::Value };
        let (elem, constant) = (parse_scalar(ty.trim_matches(['[', ']'])), values.is_some());
        let offset = if constant { self.constants.len() } else { self.argument_bytes };
        let param = Param { name: name.into(), constant, offset: offset as u32, kind, layout: Layout::scalar(elem) };
        if let Some(values) = values.map(|values| Vec::from_iter(values.split(", "))) {
            if kind == ParamKind::Slice {
                self.constants.extend([offset + 16, values.len()].map(usize::to_le_bytes).as_flattened());
            }
            for value in values {
                let bits = if elem.is_float() {
                    elem.round(value.parse().unwrap())
                } else {
                    elem.wrap(value.parse().unwrap())
                };
                self.constants.extend(&bits.to_le_bytes()[..elem.bytes() as usize]);
            }
            self.constants.resize(self.constants.len().next_multiple_of(8), 0);
        } else {
            self.argument_bytes += param.size_in_block().next_multiple_of(8);
        }
        self.body.signature.params.push(param);
    }
}
