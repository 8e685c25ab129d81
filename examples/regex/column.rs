//! A column of strings.

/// The number of bytes that may be read from any position in a string, or from its end.
pub const PADDING: usize = 16;

/// Strings in Arrow's layout: their concatenated bytes, and the offset of each.
#[derive(Debug)]
pub struct Column {
    /// The bytes, followed by [`PADDING`] zeros.
    pub text: Vec<u8>,
    /// The start offset of each string, followed by the end offset of the last.
    pub offsets: Vec<u32>,
}

impl Column {
    /// Fails if the strings take 4 GiB or more.
    pub fn new(strings: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self, String> {
        let (mut text, mut offsets) = (Vec::new(), vec![0]);
        for string in strings {
            text.extend(string.as_ref());
            u32::try_from(text.len() + PADDING).map_err(|_| "a column holds less than 4 GiB")?;
            offsets.push(text.len() as u32);
        }
        text.extend([0; PADDING]);
        Ok(Self { text, offsets })
    }

    /// The number of strings.
    pub fn row_count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The string in `row`.
    pub fn get(&self, row: usize) -> &[u8] {
        &self.text[self.offsets[row] as usize..self.offsets[row + 1] as usize]
    }
}
