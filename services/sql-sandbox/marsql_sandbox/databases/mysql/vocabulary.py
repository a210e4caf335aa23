"""The functions of MySQL and MariaDB."""

from marsql_core.sql.dialect import word_set
from marsql_sandbox.worker.guard.base import any_of
from marsql_sandbox.worker.guard.vocabulary import COMMON_FUNCTIONS, SPATIAL_FUNCTIONS

_MYSQL = word_set("""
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
    add_months aes_decrypt aes_encrypt bin_to_uuid charset chr coercibility collation column_add
    column_check column_create column_delete column_exists column_get column_json column_list
    compress crc32c current_user database default export_set extractvalue format_bytes get_format
    inet6_aton inet6_ntoa is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 is_uuid json_array_append
    json_array_insert json_compact json_detailed json_equals json_exists json_insert json_loose
    json_merge json_merge_patch json_merge_preserve json_normalize json_pretty json_query
    json_remove json_replace json_schema_valid json_storage_size json_table lengthb make_set
    natural_sort_key nvl nvl2 schema sformat sha to_char uncompress uncompressed_length updatexml
    user uuid_to_bin weight_string linestring mbrcontains mbrintersects mbrwithin point polygon
    st_distance_sphere st_latitude st_longitude format_pico_time random_bytes mbrdisjoint
    mbrequals mbroverlaps mbrtouches multilinestring multipoint multipolygon st_aswkb st_aswkt
""")
FUNCTIONS = COMMON_FUNCTIONS | SPATIAL_FUNCTIONS | _MYSQL
UNSAFE_FUNCTIONS = any_of(r"""
    load_file get_lock release_lock release_all_locks nextval setval last_insert_id
    (master|source)_(pos|gtid)_wait wait_for_executed_gtid_set wait_until_sql_thread_.*
    sys_(exec|eval|get|set) (service|keyring|version_tokens|audit_log|audit_api)_.*
    (group_replication|asynchronous_connection|spider|mysql_firewall)_.* des_(en|de)crypt
    load_extension
""")
