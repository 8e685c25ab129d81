//! Literals, operators, conversions and size queries, on operands that have been evaluated.

use smallvec::SmallVec;

use crate::graph::builder::{AggregateKind, BuildResult, Emitter, GraphBuilder, TypedNode, Value};
use crate::template::{Conversion, Endian, Literal, SizeQuery};
use crate::types::{Binary, Compare, Scalar, Unary};

/// Emits `literal` with the type `ty`, or with Rust's default type if only one of the two is a float.
pub fn emit_literal(emit: &mut Emitter, literal: Literal, ty: Scalar) -> Value {
    Value::Scalar(match literal {
        Literal::Integer(bits) => emit.constant(if ty.is_float() { Scalar::I32 } else { ty }, bits),
        Literal::Float(single, _) if ty == Scalar::F32 => emit.constant(ty, single.to_bits().into()),
        Literal::Float(_, double) => emit.constant(Scalar::F64, double.to_bits()),
    })
}

/// Emits `a op b`. One operand of `+` or `-` may be the pair of factors of a product that is to be fused.
pub fn emit_arithmetic(builder: &mut GraphBuilder, op: Binary, a: &Value, b: &Value) -> BuildResult {
    let (emit, is_left) = (&mut builder.emit, matches!(a, Value::Aggregate(..)));
    Ok(Value::Scalar(match (a, b) {
        (&Value::Scalar(a), &Value::Scalar(b)) => emit.binary(op, a, b),
        (Value::Aggregate(_, factors), &Value::Scalar(z)) | (&Value::Scalar(z), Value::Aggregate(_, factors))
            if let (Binary::Add | Binary::Sub, &[Value::Scalar(x), Value::Scalar(y)]) = (op, &factors[..]) =>
        {
            if x.ty.is_int() {
                let product = emit.binary(Binary::Mul, x, y);
                if is_left { emit.binary(op, product, z) } else { emit.binary(op, z, product) }
            } else {
                let mut apply_sign = |x| if op == Binary::Sub { emit.unary(Unary::Neg, x) } else { x };
                let (x, z) = if is_left { (x, apply_sign(z)) } else { (apply_sign(x), z) };
                emit.mul_add(x, y, z)
            }
        }
        _ => return Err(builder.type_error(format_args!("apply `{op:?}` to {} and", a.type_name()), b)),
    }))
}

/// Converts `operand` to the primitive `to`.
pub fn emit_conversion(builder: &mut GraphBuilder, conversion: Conversion, to: Scalar, operand: Value) -> BuildResult {
    Ok(Value::Scalar(match (conversion, operand) {
        (Conversion::Cast, Value::Scalar(operand)) => builder.emit.cast(to, operand),
        // An enum with one variant is an empty aggregate.
        (Conversion::Cast, operand) if matches!(operand.shape(), Some((_, 0))) => builder.emit.constant(to, 0),
        (Conversion::Bits, Value::Scalar(operand)) => builder.emit.bitcast(to, operand),
        (Conversion::Bytes(endian), operand) => {
            let mut bits = builder.emit.constant(to.unsigned(), 0);
            for (byte, shift) in builder.flatten(operand)?.into_iter().zip(get_byte_shifts(endian, to)) {
                let byte = builder.emit.cast(bits.ty, byte);
                let byte = builder.emit.binary_imm(Binary::Shl, byte, shift);
                bits = builder.emit.binary(Binary::Or, bits, byte);
            }
            builder.emit.bitcast(to, bits)
        }
        (_, operand) => return Err(builder.type_error(format_args!("make a `{to}` from"), &operand)),
    }))
}

/// Emits the array of the bytes of `number`.
pub fn emit_to_bytes(emit: &mut Emitter, endian: Endian, number: TypedNode) -> Value {
    let bits = emit.bitcast(number.ty.unsigned(), number);
    let bytes = get_byte_shifts(endian, number.ty).map(|shift| {
        let shifted = emit.binary_imm(Binary::Shr, bits, shift);
        emit.cast(Scalar::U8, shifted).into()
    });
    Value::Aggregate(AggregateKind::Array, bytes.collect())
}

/// The bit offset of each byte of a `ty`.
fn get_byte_shifts(endian: Endian, ty: Scalar) -> impl Iterator<Item = u64> {
    (0..ty.bytes()).map(move |k| 8 * u64::from(if endian == Endian::Little { k } else { ty.bytes() - 1 - k }))
}

/// Emits `query` for the array, slice or view `base`.
pub fn emit_size_query(builder: &mut GraphBuilder, query: SizeQuery, base: &Value) -> BuildResult {
    let extents = (0..base.rank()).map(|axis| builder.extent(base, axis)).collect::<BuildResult<SmallVec<_, 4>>>()?;
    let collect_extents = |kind| Value::Aggregate(kind, extents.iter().map(|&extent| extent.into()).collect());
    let mut emit_len =
        || extents[1..].iter().fold(extents[0], |len, &next| builder.emit.binary(Binary::Mul, len, next));
    Ok(match query {
        SizeQuery::Len => emit_len().into(),
        SizeQuery::IsEmpty => {
            let len = emit_len();
            builder.emit.compare_imm(Compare::Eq, len, 0).into()
        }
        SizeQuery::Axis(axis) => builder.extent(base, axis)?.into(),
        SizeQuery::Dim if extents.len() == 1 => extents[0].into(),
        SizeQuery::Dim => collect_extents(AggregateKind::Tuple),
        SizeQuery::Shape => Value::Reference(Box::new(collect_extents(AggregateKind::Array))),
    })
}
