"""MySQL and MariaDB."""

import os

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.kind import DatabaseKind, Endpoints

_RESERVED = """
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


class Mysql(DatabaseKind):
    title = "MySQL"
    sqlglot = "mysql"
    quote_mark = "`"
    plain_name = "[A-Za-z][A-Za-z0-9_]*"  # `_latin1` would be a character set
    reserved_words = DatabaseKind.reserved_words | word_set(_RESERVED)
    backslash_escapes = True
    connection = f"{__name__}.connection:MysqlConnection"
    guard_class = f"{__name__}.guard:MysqlGuard"
    schemes = ("mariadb",)
    is_server = True
    driver, extra, driver_scheme = "pymysql", "mysql", "mysql+pymysql"
    rechecks_rules = True

    def endpoints(self, url: str, schemas: tuple[str, ...]) -> Endpoints:
        from marsql_sandbox.worker.server import driver_options

        options = driver_options(url)
        if path := options.get("unix_socket"):
            endpoint = os.path.realpath(str(path)), ""
        else:
            endpoint = str(options.get("host", "")), str(options.get("port", 3306))
        names = [options.get("database") or options.get("db"), *schemas]
        return [endpoint], {str(name).lower() for name in names if name}


MYSQL = Mysql()
