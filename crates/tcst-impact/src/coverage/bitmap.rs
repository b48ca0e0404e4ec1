//! Serialization of bitmaps in the portable Roaring format.

use roaring::RoaringBitmap;
use serde::{Deserialize, Deserializer, Serializer, de};
use serde_bytes::ByteBuf;

pub fn encode(bitmap: &RoaringBitmap) -> ByteBuf {
    let mut bytes = Vec::new();
    bitmap.serialize_into(&mut bytes).expect("writing to a Vec cannot fail");
    bytes.into()
}

pub fn serialize<S: Serializer>(bitmap: &RoaringBitmap, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(&encode(bitmap))
}

pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<RoaringBitmap, D::Error> {
    RoaringBitmap::deserialize_from(<&[u8]>::deserialize(source)?).map_err(de::Error::custom)
}
