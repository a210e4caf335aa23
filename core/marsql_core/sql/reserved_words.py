"""The words that a query must quote to use as names.

Bare, most are syntax errors. A few, such as `user` and `current_date`, run and mean something else.
"""

from marsql_core.contracts.schema import Dialect

_EVERYWHERE = """
    add all alter and any array as asc between both by case cast check collate column commit
    condition constraint create cross current_date current_time current_timestamp current_user
    default delete desc distinct drop else end escape except exists false fetch for foreign from
    full grant group groups having in index inner insert intersect interval into is join key keys
    lateral leading left like limit match natural not null offset on only or order outer over
    partition primary range rank references returning right row rows select set some table then to
    transaction trigger true union unique update user using values when where window with
"""
# An engine may take these as names, but sqlglot, by which the guard and repair read SQL, does not.
_PARSER = """
    connect_by_root glob if ilike notnull partitioned_by qualify regexp revoke rlike rollback
    tablesample uncache xor
"""
_SQLITE = "autoincrement deferrable isnull nothing raise"
_POSTGRESQL = """
    analyse analyze asymmetric authorization binary collation concurrently current_catalog
    current_role current_schema deferrable do freeze ilike initially isnull localtime localtimestamp
    notnull overlaps placing session_user similar symmetric system_user tablesample trailing
    variadic verbose
"""
_DUCKDB = """
    anti asof at describe force install lambda map pivot pivot_longer pivot_wider positional qualify
    semi show summarize unpack unpivot
"""
# MySQL's and MariaDB's together.
_MYSQL = """
    accessible analyze asensitive before bigint binary blob call cascade change char character
    charset continue convert cube cume_dist current_role cursor database databases day_hour
    day_microsecond day_minute day_second dec decimal declare delayed delete_domain_id dense_rank
    describe deterministic distinctrow div do_domain_ids double dual each elseif empty enclosed
    escaped exit explain external first_value float float4 float8 force fulltext function generated
    get grouping high_priority hour_microsecond hour_minute hour_second if ignore ignore_domain_ids
    infile inout insensitive int int1 int2 int3 int4 int8 integer io_after_gtids io_before_gtids
    iterate json_table kill lag last_value lead leave library linear lines load localtime
    localtimestamp lock long longblob longtext loop low_priority manual master_bind
    master_demote_to_replica master_demote_to_slave master_ssl_verify_server_cert maxvalue
    mediumblob mediumint mediumtext middleint minute_microsecond minute_second mod modifies
    no_write_to_binlog nth_value ntile numeric of optimize optimizer_costs option optionally out
    outfile page_checksum parallel parse_vcol_expr percent_rank portion precision procedure purge
    qualify read read_write reads real recursive ref_system_id regexp release rename repeat replace
    require resignal restrict return revoke rlike row_number schema schemas second_microsecond
    sensitive separator show signal smallint spatial specific sql sql_big_result sql_buffer_result
    sql_cache sql_calc_found_rows sql_no_cache sql_small_result sqlexception sqlstate sqlwarning ssl
    starting stats_auto_recalc stats_persistent stats_sample_pages stored straight_join system
    tablesample terminated tinyblob tinyint tinytext trailing undo unlock unsigned usage use
    utc_date utc_time utc_timestamp varbinary varchar varcharacter varying vector virtual while
    write xor year_month zerofill
"""

_OWN: dict[Dialect, str] = {
    "sqlite": _SQLITE,
    "postgresql": _POSTGRESQL,
    "duckdb": _POSTGRESQL + _DUCKDB,
    "mysql": _MYSQL,
}
RESERVED = {name: frozenset((_EVERYWHERE + _PARSER + own).split()) for name, own in _OWN.items()}
