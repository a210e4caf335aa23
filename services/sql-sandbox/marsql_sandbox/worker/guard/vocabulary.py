"""The built-in functions that compute from their arguments alone.

Any other function might read a table or the catalogue. Each dialect has its own list, since a name
that one engine builds in is free for a user's function on another.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


KEYWORDS = _words("""
    all and any array as asymmetric between both by case cube distinct div else escape except
    exists filter for from group grouping having in intersect interval is join lateral leading
    like limit materialized not offset on or over regexp rlike rollup row select sets some symmetric
    then to trailing union using values when where xor zone
    binary bit char character dec decimal double float int integer nchar numeric precision real
    time timestamp varchar varying
""")
"""Words that can stand before a parenthesis without calling anything."""

TABLE_FUNCTIONS = _words("""
    generate_series generate_subscripts range unnest json_each json_tree json_each_text jsonb_each
    jsonb_each_text json_array_elements json_array_elements_text jsonb_array_elements
    jsonb_array_elements_text json_object_keys jsonb_object_keys json_to_record json_to_recordset
    jsonb_to_record jsonb_to_recordset jsonb_path_query regexp_matches regexp_split_to_table
    string_to_table
""")

_EVERYWHERE = _words("""
    abs acos asin atan atan2 avg cast ceil ceiling coalesce concat concat_ws cos count cume_dist
    date degrees dense_rank exp first_value floor format lag last_value lead length ln log log10
    lower ltrim max min mod nth_value ntile nullif octet_length percent_rank pi pow power radians
    rank replace round row_number rtrim sign sin sqrt substr substring sum tan trim upper
    json_array json_object
""")
_BEYOND_SQLITE = _words("""
    ascii bit_and bit_length bit_or bit_xor char_length character_length cot current_date
    current_time current_timestamp extract greatest least left localtime localtimestamp lpad md5 now
    position regexp_replace repeat reverse right rpad stddev stddev_pop stddev_samp var_pop var_samp
    variance
""")
_POSTGRESQL_AND_DUCKDB = _words("""
    acosh age any_value array_agg array_append array_cat array_length array_position array_prepend
    array_to_json array_to_string asinh atanh bool_and bool_or cardinality cbrt chr corr cosh
    covar_pop covar_samp date_part date_trunc decode encode factorial gcd gen_random_uuid
    generate_series generate_subscripts ilike isfinite json_array_length json_each json_extract_path
    json_extract_path_text lcm make_date make_time make_timestamp make_timestamptz mode overlaps
    percentile_cont percentile_disc random regexp_matches regexp_split_to_array
    regexp_split_to_table regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx
    regr_sxy regr_syy repeatable row_to_json sha256 sinh split_part starts_with string_agg
    string_to_array strpos tanh timestamptz timezone to_hex to_json to_timestamp translate trunc
    unnest bernoulli system
""")
_SQLITE = _words("""
    acosh asinh atanh bm25 cosh datetime glob group_concat hex highlight if ifnull iif instr
    json json_array_length json_each json_extract json_group_array json_group_object json_insert
    json_patch json_quote json_remove json_replace json_set json_tree json_type json_valid julianday
    likelihood likely log2 match nvarchar printf quote random randomblob sinh snippet soundex
    strftime string_agg tanh text timediff total trunc typeof unhex unicode unixepoch unlikely
    zeroblob
""")
_POSTGRESQL = _words("""
    array_dims array_lower array_ndims array_positions array_remove array_replace array_upper btrim
    clock_timestamp date_bin daterange every float4 float8 initcap int4 int4range int8 int8range
    json_agg json_array_elements json_array_elements_text json_build_array json_build_object
    json_each_text json_object_agg json_object_keys json_strip_nulls json_to_record
    json_to_recordset json_typeof jsonb_agg jsonb_array_elements jsonb_array_elements_text
    jsonb_array_length jsonb_build_array jsonb_build_object jsonb_each jsonb_each_text
    jsonb_extract_path jsonb_extract_path_text jsonb_object_agg jsonb_object_keys jsonb_path_exists
    jsonb_path_query jsonb_path_query_array jsonb_path_query_first jsonb_pretty jsonb_set
    jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof justify_days justify_hours
    justify_interval make_interval num_nonnulls num_nulls numrange overlay pg_sleep pg_typeof
    phraseto_tsquery plainto_tsquery quote_ident quote_literal regexp_count regexp_instr regexp_like
    regexp_match regexp_substr scale statement_timestamp string_to_table text to_char to_date
    to_jsonb to_number to_tsquery to_tsvector transaction_timestamp trim_scale ts_headline ts_rank
    ts_rank_cd tsrange tstzrange websearch_to_tsquery width_bucket
""")
_MYSQL = _words("""
    adddate addtime against any_value bin bit_count conv convert convert_tz crc32 curdate curtime
    date_add date_format date_sub datediff datetime day dayname dayofmonth dayofweek dayofyear elt
    field find_in_set from_base64 from_days from_unixtime group_concat hex hour if ifnull inet_aton
    inet_ntoa insert instr isnull json_arrayagg json_contains json_contains_path json_depth
    json_extract json_keys json_length json_objectagg json_overlaps json_quote json_search json_set
    json_type json_unquote json_valid json_value last_day lcase locate log2 makedate maketime match
    median microsecond mid minute month monthname oct ord percentile_cont percentile_disc period_add
    period_diff quarter quote rand regexp_instr regexp_like regexp_substr sec_to_time second sha1
    sha2 sleep soundex space std str_to_date strcmp subdate substring_index subtime sysdate
    time_format time_to_sec timediff timestampadd timestampdiff to_base64 to_days to_seconds
    truncate ucase unhex unix_timestamp utc_date utc_time utc_timestamp uuid week weekday weekofyear
    year yearweek
""")
_DUCKDB = _words("""
    approx_count_distinct approx_quantile arg_max arg_min argmax argmin array_contains century
    columns contains count_if count_star countif date_add date_diff date_sub datediff datepart
    datetrunc day dayname dayofmonth dayofweek dayofyear decade ends_with entropy epoch epoch_ms
    exclude first flatten geomean group_concat hash hex histogram hour if ifnull instr isinf isnan
    isodow isoyear jaro_winkler_similarity json json_contains json_extract json_extract_string
    json_group_array json_group_object json_keys json_tree json_type json_valid kurtosis last
    last_day lcase len levenshtein list list_avg list_concat list_contains list_distinct
    list_extract list_filter list_max list_min list_position list_reduce list_slice list_sort
    list_sum list_transform list_unique list_value listagg log2 mad map map_extract map_keys
    map_values max_by mean median min_by minute month monthname pivot prefix printf product qualify
    quantile quantile_cont quantile_disc quarter range regexp_extract regexp_extract_all
    regexp_full_match rename second skewness split str_split strftime string_split strip_accents
    strptime struct struct_extract struct_pack suffix time_bucket to_days to_hours to_minutes
    to_months to_seconds to_years today try try_cast try_strptime typeof ucase unicode unpivot uuid
    week weekday weekofyear year yearweek
""")

FUNCTIONS = {
    "sqlite": _EVERYWHERE | _SQLITE,
    "postgresql": _EVERYWHERE | _BEYOND_SQLITE | _POSTGRESQL_AND_DUCKDB | _POSTGRESQL,
    "mysql": _EVERYWHERE | _BEYOND_SQLITE | _MYSQL,
    "duckdb": _EVERYWHERE | _BEYOND_SQLITE | _POSTGRESQL_AND_DUCKDB | _DUCKDB,
}
