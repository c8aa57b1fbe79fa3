//! The tables about kinds of objects that do not exist here. Clients join them, and must find no rows.

use super::table::*;

pub(super) const TABLES: &[Table] = &[
    table!(2611 pg_inherits, { inhrelid: Oid, inhparent: Oid, inhseqno: Int4, inhdetachpending: Bool }),
    table!(3350 pg_partitioned_table, {
        partrelid: Oid, partstrat: Letter, partnatts: Int2, partdefid: Oid, partattrs: INT2_VECTOR,
        partclass: OID_VECTOR, partcollation: OID_VECTOR, partexprs: Text,
    }),
    table!(3501 pg_enum, { oid: Oid, enumtypid: Oid, enumsortorder: Real, enumlabel: Text }),
    table!(3541 pg_range, {
        rngtypid: Oid, rngsubtype: Oid, rngmultitypid: Oid, rngcollation: Oid, rngsubopc: Oid, rngcanonical: PROC,
        rngsubdiff: PROC,
    }),
    table!(2620 pg_trigger, {
        oid: Oid, tgrelid: Oid, tgparentid: Oid, tgname: Text, tgfoid: Oid, tgtype: Int2, tgenabled: Letter,
        tgisinternal: Bool, tgconstrrelid: Oid, tgconstrindid: Oid, tgconstraint: Oid, tgdeferrable: Bool,
        tginitdeferred: Bool, tgnargs: Int2, tgattr: INT2_VECTOR, tgargs: Bytea, tgqual: Text, tgoldtable: Text,
        tgnewtable: Text,
    }),
    table!(3466 pg_event_trigger, {
        oid: Oid, evtname: Text, evtevent: Text, evtowner: Oid, evtfoid: Oid, evtenabled: Letter, evttags: TEXTS,
    }),
    table!(3256 pg_policy, {
        oid: Oid, polname: Text, polrelid: Oid, polcmd: Letter, polpermissive: Bool, polroles: OIDS, polqual: Text,
        polwithcheck: Text,
    }),
    table!(3381 pg_statistic_ext, {
        oid: Oid, stxrelid: Oid, stxname: Text, stxnamespace: Oid, stxowner: Oid, stxstattarget: Int4,
        stxkeys: INT2_VECTOR, stxkind: LETTERS, stxexprs: Text,
    }),
    table!(3079 pg_extension, {
        oid: Oid, extname: Text, extowner: Oid, extnamespace: Oid, extrelocatable: Bool, extversion: Text,
        extconfig: OIDS, extcondition: TEXTS,
    }),
    table!(2600 pg_aggregate, {
        aggfnoid: PROC, aggkind: Letter, aggnumdirectargs: Int2, aggtransfn: PROC, aggfinalfn: PROC, aggcombinefn: PROC,
        aggserialfn: PROC, aggdeserialfn: PROC, aggmtransfn: PROC, aggminvtransfn: PROC, aggmfinalfn: PROC,
        aggfinalextra: Bool, aggmfinalextra: Bool, aggfinalmodify: Letter, aggmfinalmodify: Letter, aggsortop: Oid,
        aggtranstype: Oid, aggtransspace: Int4, aggmtranstype: Oid, aggmtransspace: Int4, agginitval: Text,
        aggminitval: Text,
    }),
    table!(2607 pg_conversion, {
        oid: Oid, conname: Text, connamespace: Oid, conowner: Oid, conforencoding: Int4, contoencoding: Int4,
        conproc: PROC, condefault: Bool,
    }),
    table!(2328 pg_foreign_data_wrapper, {
        oid: Oid, fdwname: Text, fdwowner: Oid, fdwhandler: Oid, fdwvalidator: Oid, fdwacl: TEXTS, fdwoptions: TEXTS,
    }),
    table!(1417 pg_foreign_server, {
        oid: Oid, srvname: Text, srvowner: Oid, srvfdw: Oid, srvtype: Text, srvversion: Text, srvacl: TEXTS,
        srvoptions: TEXTS,
    }),
    table!(3118 pg_foreign_table, { ftrelid: Oid, ftserver: Oid, ftoptions: TEXTS }),
    table!(6104 pg_publication, {
        oid: Oid, pubname: Text, pubowner: Oid, puballtables: Bool, pubinsert: Bool, pubupdate: Bool, pubdelete: Bool,
        pubtruncate: Bool, pubviaroot: Bool, pubgencols: Letter,
    }),
    table!(6237 pg_publication_namespace, { oid: Oid, pnpubid: Oid, pnnspid: Oid }),
    table!(6106 pg_publication_rel, { oid: Oid, prpubid: Oid, prrelid: Oid, prqual: Text, prattrs: INT2_VECTOR }),
    table!(2396 pg_shdescription, { objoid: Oid, classoid: Oid, description: Text }),
    table!(2964 pg_db_role_setting, { setdatabase: Oid, setrole: Oid, setconfig: TEXTS }),
    table!(3394 pg_init_privs, { objoid: Oid, classoid: Oid, objsubid: Int4, privtype: Letter, initprivs: TEXTS }),
    table!(3596 pg_seclabel, { objoid: Oid, classoid: Oid, objsubid: Int4, provider: Text, label: Text }),
    table!(6100 pg_subscription, {
        oid: Oid, subdbid: Oid, subname: Text, subowner: Oid, subenabled: Bool, subpublications: TEXTS,
    }),
    table!(2995 pg_largeobject_metadata, { oid: Oid, lomowner: Oid, lomacl: TEXTS }),
    table!(12034 pg_user_mappings, {
        umid: Oid, srvid: Oid, srvname: Text, umuser: Oid, usename: Text, umoptions: TEXTS,
    }),
    table!(12030 pg_matviews, {
        schemaname: Text, matviewname: Text, matviewowner: Text, tablespace: Text, hasindexes: Bool, ispopulated: Bool,
        definition: Text,
    }),
    table!(12031 pg_rules, { schemaname: Text, tablename: Text, rulename: Text, definition: Text }),
    table!(12032 pg_policies, {
        schemaname: Text, tablename: Text, policyname: Text, permissive: Text, roles: TEXTS, cmd: Text, qual: Text,
        with_check: Text,
    }),
    table!(12033 pg_available_extensions, {
        name: Text, default_version: Text, installed_version: Text, comment: Text,
    }),
];

pub(super) const STANDARD_TABLES: &[Table] = &[
    table!(13030 sequences, {
        sequence_catalog: Text, sequence_schema: Text, sequence_name: Text, data_type: Text, numeric_precision: Int4,
        numeric_precision_radix: Int4, numeric_scale: Int4, start_value: Text, minimum_value: Text, maximum_value: Text,
        increment: Text, cycle_option: Text,
    }),
    table!(13031 routines, {
        specific_catalog: Text, specific_schema: Text, specific_name: Text, routine_catalog: Text, routine_schema: Text,
        routine_name: Text, routine_type: Text, data_type: Text, type_udt_name: Text, routine_body: Text,
        routine_definition: Text, external_language: Text,
    }),
    table!(13035 routine_privileges, {
        grantor: Text, grantee: Text, specific_catalog: Text, specific_schema: Text, specific_name: Text,
        routine_catalog: Text, routine_schema: Text, routine_name: Text, privilege_type: Text, is_grantable: Text,
    }),
    table!(13032 parameters, {
        specific_catalog: Text, specific_schema: Text, specific_name: Text, ordinal_position: Int4,
        parameter_mode: Text, parameter_name: Text, data_type: Text, udt_name: Text, parameter_default: Text,
    }),
    table!(13033 triggers, {
        trigger_catalog: Text, trigger_schema: Text, trigger_name: Text, event_manipulation: Text,
        event_object_catalog: Text, event_object_schema: Text, event_object_table: Text, action_order: Int4,
        action_condition: Text, action_statement: Text, action_orientation: Text, action_timing: Text,
    }),
    table!(13034 domains, {
        domain_catalog: Text, domain_schema: Text, domain_name: Text, data_type: Text, domain_default: Text,
        udt_name: Text,
    }),
];
