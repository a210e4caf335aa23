CREATE TABLE public.marsql_answers (
    serial bigint NOT NULL,
    id text NOT NULL,
    owner text NOT NULL,
    database text NOT NULL,
    conversation text NOT NULL,
    created_at timestamp with time zone NOT NULL,
    question text NOT NULL,
    evidence text NOT NULL,
    today date NOT NULL,
    sql text,
    earlier text,
    bare text NOT NULL,
    whole text
);
CREATE SEQUENCE public.marsql_answers_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.marsql_answers_serial_seq OWNED BY public.marsql_answers.serial;
CREATE TABLE public.marsql_feedback (
    serial bigint NOT NULL,
    answer text NOT NULL,
    database text NOT NULL,
    identity text,
    correct boolean NOT NULL,
    confirmed text,
    rejected text,
    note text,
    created_at timestamp with time zone NOT NULL
);
CREATE SEQUENCE public.marsql_feedback_serial_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.marsql_feedback_serial_seq OWNED BY public.marsql_feedback.serial;
CREATE TABLE public.marsql_version (
    version_num character varying(32) NOT NULL
);
ALTER TABLE ONLY public.marsql_answers ALTER COLUMN serial SET DEFAULT nextval('public.marsql_answers_serial_seq'::regclass);
ALTER TABLE ONLY public.marsql_feedback ALTER COLUMN serial SET DEFAULT nextval('public.marsql_feedback_serial_seq'::regclass);
INSERT INTO public.marsql_answers VALUES (1, 'a', 'default', 'bookshop', 'a', '2026-12-25 12:00:00+00', 'How many books?', '', '2026-12-25', 'SELECT COUNT(*) FROM books', NULL, '{"id":"a","created_at":"2026-12-25T12:00:00Z","database":"bookshop","question":"How many books?","evidence":null,"now":null,"conversation_id":"a","model":"m","status":"answered","source":"model","sql":"SELECT COUNT(*) FROM books","result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]},"explanation":null,"confidence":0.5,"grounding":{"tables":{}},"candidates":[{"sql":"SELECT COUNT(*) FROM books","votes":1,"score":null,"fit":null,"trajectories":[0],"explanation":null,"repairs":[],"critiques":[],"fix":null,"result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]}}],"reason":null,"warnings":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"trajectories":1,"seconds":1.0},"trajectories":[{"number":0,"stop_reason":"solution","sql":null,"result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]},"score":null,"fit":null,"repairs":[],"critiques":[],"fix":null,"turns":[{"thought":"","action":"sql","sql":"SELECT COUNT(*) FROM books","status":null,"observation":null}],"text":"","error":null,"usage":{"prompt_tokens":0,"completion_tokens":0}}],"feedback":null}', '{"id":"a","created_at":"2026-12-25T12:00:00Z","database":"bookshop","question":"How many books?","evidence":null,"now":null,"conversation_id":"a","model":"m","status":"answered","source":"model","sql":"SELECT COUNT(*) FROM books","result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]},"explanation":"I saw Zebulon","confidence":0.5,"grounding":{"tables":{}},"candidates":[{"sql":"SELECT COUNT(*) FROM books","votes":1,"score":null,"fit":null,"trajectories":[0],"explanation":null,"repairs":[],"critiques":[],"fix":null,"result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]}}],"reason":null,"warnings":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"trajectories":1,"seconds":1.0},"trajectories":[{"number":0,"stop_reason":"solution","sql":null,"result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]},"score":null,"fit":null,"repairs":[],"critiques":[],"fix":null,"turns":[{"thought":"I saw Zebulon","action":"sql","sql":"SELECT COUNT(*) FROM books","status":null,"observation":"Zebulon"}],"text":"Zebulon","error":null,"usage":{"prompt_tokens":0,"completion_tokens":0}}],"feedback":null}');
INSERT INTO public.marsql_answers VALUES (2, 'b', 'default', 'bookshop', 'a', '2026-12-25 12:00:00+00', 'Und für 2024?', '', '2026-12-25', 'SELECT COUNT(id) FROM books WHERE year = 2024', '[{"question":"How many books?","sql":"SELECT COUNT(id) FROM books","note":""}]', '{"id":"b","created_at":"2026-12-25T12:00:00Z","database":"bookshop","question":"Und für 2024?","evidence":null,"now":null,"conversation_id":"a","model":"m","status":"answered","source":"model","sql":"SELECT COUNT(id) FROM books WHERE year = 2024","result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]},"explanation":null,"confidence":0.5,"grounding":{"tables":{}},"candidates":[{"sql":"SELECT COUNT(id) FROM books WHERE year = 2024","votes":1,"score":null,"fit":null,"trajectories":[0],"explanation":null,"repairs":[],"critiques":[],"fix":null,"result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]}}],"reason":null,"warnings":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"trajectories":1,"seconds":1.0},"trajectories":[{"number":0,"stop_reason":"solution","sql":null,"result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]},"score":null,"fit":null,"repairs":[],"critiques":[],"fix":null,"turns":[{"thought":"","action":"sql","sql":"SELECT COUNT(id) FROM books WHERE year = 2024","status":null,"observation":null}],"text":"","error":null,"usage":{"prompt_tokens":0,"completion_tokens":0}}],"feedback":null}', '{"id":"b","created_at":"2026-12-25T12:00:00Z","database":"bookshop","question":"Und für 2024?","evidence":null,"now":null,"conversation_id":"a","model":"m","status":"answered","source":"model","sql":"SELECT COUNT(id) FROM books WHERE year = 2024","result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]},"explanation":"I saw Zebulon","confidence":0.5,"grounding":{"tables":{}},"candidates":[{"sql":"SELECT COUNT(id) FROM books WHERE year = 2024","votes":1,"score":null,"fit":null,"trajectories":[0],"explanation":null,"repairs":[],"critiques":[],"fix":null,"result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]}}],"reason":null,"warnings":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"trajectories":1,"seconds":1.0},"trajectories":[{"number":0,"stop_reason":"solution","sql":null,"result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]},"score":null,"fit":null,"repairs":[],"critiques":[],"fix":null,"turns":[{"thought":"I saw Zebulon","action":"sql","sql":"SELECT COUNT(id) FROM books WHERE year = 2024","status":null,"observation":"Zebulon"}],"text":"Zebulon","error":null,"usage":{"prompt_tokens":0,"completion_tokens":0}}],"feedback":null}');
INSERT INTO public.marsql_answers VALUES (3, 'c', 'default', 'bookshop', 'c', '2026-12-25 12:00:00+00', 'Name the shops.', 'By city.', '2026-12-25', 'SELECT 1', NULL, '{"id":"c","created_at":"2026-12-25T12:00:00Z","database":"bookshop","question":"Name the shops.","evidence":"By city.","now":null,"conversation_id":null,"model":"m","status":"answered","source":"model","sql":"SELECT 1","result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]},"explanation":null,"confidence":0.5,"grounding":{"tables":{}},"candidates":[{"sql":"SELECT 1","votes":1,"score":null,"fit":null,"trajectories":[0],"explanation":null,"repairs":[],"critiques":[],"fix":null,"result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]}}],"reason":null,"warnings":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"trajectories":1,"seconds":1.0},"trajectories":[{"number":0,"stop_reason":"solution","sql":null,"result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]},"score":null,"fit":null,"repairs":[],"critiques":[],"fix":null,"turns":[{"thought":"","action":"sql","sql":"SELECT 1","status":null,"observation":null}],"text":"","error":null,"usage":{"prompt_tokens":0,"completion_tokens":0}}],"feedback":null}', '{"id":"c","created_at":"2026-12-25T12:00:00Z","database":"bookshop","question":"Name the shops.","evidence":"By city.","now":null,"conversation_id":null,"model":"m","status":"answered","source":"model","sql":"SELECT 1","result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]},"explanation":"I saw Zebulon","confidence":0.5,"grounding":{"tables":{}},"candidates":[{"sql":"SELECT 1","votes":1,"score":null,"fit":null,"trajectories":[0],"explanation":null,"repairs":[],"critiques":[],"fix":null,"result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]}}],"reason":null,"warnings":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"trajectories":1,"seconds":1.0},"trajectories":[{"number":0,"stop_reason":"solution","sql":null,"result":{"status":"ok","columns":[],"rows":[["Zebulon",9223372036854775807]],"truncated":false,"total_rows":1,"fingerprint":"f","error":null,"hints":[]},"score":null,"fit":null,"repairs":[],"critiques":[],"fix":null,"turns":[{"thought":"I saw Zebulon","action":"sql","sql":"SELECT 1","status":null,"observation":"Zebulon"}],"text":"Zebulon","error":null,"usage":{"prompt_tokens":0,"completion_tokens":0}}],"feedback":null}');
INSERT INTO public.marsql_answers VALUES (4, 'd', 'default', 'bookshop', 'd', '2026-12-25 12:00:00+00', 'Any genres?', '', '2026-12-25', 'SELECT COUNT(*) FROM books', NULL, '{"id":"d","created_at":"2026-12-25T12:00:00Z","database":"bookshop","question":"Any genres?","evidence":null,"now":null,"conversation_id":null,"model":"m","status":"answered","source":"model","sql":"SELECT COUNT(*) FROM books","result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]},"explanation":null,"confidence":0.5,"grounding":{"tables":{}},"candidates":[{"sql":"SELECT COUNT(*) FROM books","votes":1,"score":null,"fit":null,"trajectories":[0],"explanation":null,"repairs":[],"critiques":[],"fix":null,"result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]}}],"reason":null,"warnings":[],"usage":{"prompt_tokens":0,"completion_tokens":0,"trajectories":1,"seconds":1.0},"trajectories":[{"number":0,"stop_reason":"solution","sql":null,"result":{"status":"ok","columns":[],"rows":[],"truncated":true,"total_rows":1,"fingerprint":null,"error":null,"hints":[]},"score":null,"fit":null,"repairs":[],"critiques":[],"fix":null,"turns":[{"thought":"","action":"sql","sql":"SELECT COUNT(*) FROM books","status":null,"observation":null}],"text":"","error":null,"usage":{"prompt_tokens":0,"completion_tokens":0}}],"feedback":null}', NULL);
INSERT INTO public.marsql_feedback VALUES (1, 'a', 'bookshop', '7409ab2616ca8fe67c72ba1d5ead9665', false, 'SELECT COUNT(id) FROM books', 'SELECT COUNT(*) FROM books', 'Count ids.', '2026-12-25 12:00:00+00');
INSERT INTO public.marsql_feedback VALUES (2, 'b', 'bookshop', NULL, true, 'SELECT COUNT(id) FROM books WHERE year = 2024', NULL, NULL, '2026-12-25 12:00:00+00');
INSERT INTO public.marsql_feedback VALUES (3, 'c', 'bookshop', 'bc7767589069476b9f4f4a8679383e72', false, NULL, 'SELECT 1', NULL, '2026-12-25 12:00:00+00');
INSERT INTO public.marsql_version VALUES ('1');
SELECT pg_catalog.setval('public.marsql_answers_serial_seq', 4, true);
SELECT pg_catalog.setval('public.marsql_feedback_serial_seq', 3, true);
ALTER TABLE ONLY public.marsql_answers
    ADD CONSTRAINT marsql_answers_id_key UNIQUE (id);
ALTER TABLE ONLY public.marsql_answers
    ADD CONSTRAINT marsql_answers_pkey PRIMARY KEY (serial);
ALTER TABLE ONLY public.marsql_feedback
    ADD CONSTRAINT marsql_feedback_answer_key UNIQUE (answer);
ALTER TABLE ONLY public.marsql_feedback
    ADD CONSTRAINT marsql_feedback_pkey PRIMARY KEY (serial);
ALTER TABLE ONLY public.marsql_version
    ADD CONSTRAINT marsql_version_pkc PRIMARY KEY (version_num);
CREATE INDEX marsql_answers_by_age ON public.marsql_answers USING btree (created_at);
CREATE INDEX marsql_answers_by_conversation ON public.marsql_answers USING btree (conversation);
CREATE INDEX marsql_answers_by_owner ON public.marsql_answers USING btree (owner, serial);
CREATE INDEX marsql_feedback_by_database ON public.marsql_feedback USING btree (database, serial);
CREATE INDEX marsql_feedback_by_identity ON public.marsql_feedback USING btree (identity);
ALTER TABLE ONLY public.marsql_feedback
    ADD CONSTRAINT marsql_feedback_answer_fkey FOREIGN KEY (answer) REFERENCES public.marsql_answers(id) ON DELETE CASCADE;
