-- No stored column has 128 bits, so a sum is stored as two words.
CREATE MACRO _largest_u64() AS (1::HUGEINT << 64) - 1;
CREATE MACRO _low_word(sum) AS sum::HUGEINT & _largest_u64();
CREATE MACRO _high_word(sum) AS (sum - _low_word(sum)) // (_largest_u64() + 1);
CREATE MACRO _from_words(high, low) AS
    if(high = 0, low::HUGEINT, high * (_largest_u64() + 1) + low);
