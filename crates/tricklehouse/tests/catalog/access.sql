-- Roles and grants, as a superuser sees them and as others do.
CREATE ROLE analysts;
CREATE ROLE "Till Staff" NOINHERIT;
CREATE USER ann IN ROLE analysts VALID UNTIL '2040-01-01 00:00+00';
CREATE USER bob CREATEROLE;
GRANT "Till Staff" TO bob WITH ADMIN OPTION;
GRANT USAGE ON SCHEMA shop TO analysts;
GRANT SELECT ON shop.orders TO analysts WITH GRANT OPTION;
GRANT INSERT, DELETE ON shop.orders TO "Till Staff";
GRANT SELECT (id, state), UPDATE (state) ON customers TO ann;
GRANT SELECT ON emails TO PUBLIC;
ALTER TABLE kinds OWNER TO bob;
ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT SELECT ON TABLES TO analysts;
ALTER DEFAULT PRIVILEGES FOR ROLE bob GRANT UPDATE ON TABLES TO ann;
SET TIME ZONE 'UTC';
\du a?n*|bob|till*
\du "Till Staff"
\dp
\dp shop.*
\ddp
\dn+ shop
\dt
SELECT usename, usesuper, passwd, valuntil FROM pg_user ORDER BY 1;
SELECT roleid::regrole, member::regrole, admin_option FROM pg_auth_members WHERE member::regrole::text IN ('ann', 'bob') ORDER BY member::regrole::text;
SELECT a.grantor::regrole, a.grantee::regrole, privilege_type, is_grantable FROM pg_class c, aclexplode(c.relacl) a
  WHERE relname IN ('orders', 'emails') AND grantee <> relowner ORDER BY 3, 4;
SELECT (aclexplode(nspacl)).grantee::regrole::text FROM pg_namespace WHERE nspname = 'shop' ORDER BY 1;
SELECT acldefault('n', 'bob'::regrole);
SELECT who, has_table_privilege(who, 'shop.orders', 'select'), has_table_privilege(who, 'shop.orders'::regclass, 'update, delete'),
    has_table_privilege(who, 'shop.orders', 'SELECT WITH GRANT OPTION'), has_table_privilege(who, 'emails', 'select with grant option'),
    has_table_privilege(who, 'customers', 'select'), has_any_column_privilege(who, 'customers', 'select'),
    has_column_privilege(who, 'customers', 'email', 'select'), has_column_privilege(who, 'customers', 4::int2, 'update'),
    has_table_privilege(who, 'emails', 'select'), has_table_privilege(who, 'pg_class', 'select'), has_schema_privilege(who, 'shop', 'usage'),
    has_schema_privilege(who, 'pg_catalog', 'usage'), has_database_privilege(who, 'main', 'create'), has_database_privilege(who, 'main', 'temp')
  FROM unnest('{admin,ann,bob,public}'::name[]) who ORDER BY 1;
SELECT pg_has_role('ann', 'analysts', 'usage'), pg_has_role('bob', 'analysts', 'member'), pg_has_role('bob', 'Till Staff', 'member with admin option');
SET ROLE ann;
SET search_path = shop, public;
SELECT * FROM information_schema.enabled_roles ORDER BY 1;
SELECT * FROM information_schema.applicable_roles ORDER BY 1;
SELECT schema_name FROM information_schema.schemata ORDER BY 1;
SELECT table_name FROM information_schema.tables WHERE table_schema IN ('public', 'shop') ORDER BY 1;
SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public' ORDER BY 1, 2;
SELECT table_name, view_definition FROM information_schema.views WHERE table_schema IN ('public', 'shop');
SELECT * FROM information_schema.table_privileges WHERE table_schema IN ('public', 'shop') ORDER BY table_name;
SELECT * FROM information_schema.role_table_grants WHERE table_schema IN ('public', 'shop') ORDER BY table_name;
SELECT * FROM information_schema.column_privileges WHERE table_schema = 'public' ORDER BY table_name, column_name, privilege_type;
\dt
\d customers
SET ROLE bob;
\dt
SELECT has_table_privilege('kinds', 'truncate'), has_table_privilege('customers', 'select'), pg_has_role('analysts', 'member');
