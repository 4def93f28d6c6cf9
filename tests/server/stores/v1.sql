CREATE TABLE public.igmc_head (
    only_row integer NOT NULL,
    version integer NOT NULL,
    identity text NOT NULL,
    feedback text NOT NULL,
    "position" bigint NOT NULL
);
CREATE TABLE public.igmc_log (
    pseudonym bytea NOT NULL,
    item text NOT NULL,
    kind text NOT NULL,
    "user" text,
    value double precision,
    "time" double precision,
    text text,
    "position" bigint NOT NULL
);
CREATE TABLE public.igmc_receipts (
    name bytea NOT NULL,
    content bytea NOT NULL
);
INSERT INTO public.igmc_head VALUES (1, 1, '742a954c1ec24196995b1f7e5271eec7', 'ratings', 7);
INSERT INTO public.igmc_log VALUES ('\x08b2aa627bbf8a3629374fc71019fbe15a18959f', 'item1', 'rating', NULL, 4, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xe0ce2bdad535ea9b3e5e631089f750660e8b1a34', 'item12', 'rating', NULL, 5, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xf8930084b0edaaf690b413595aef046845fe6340', 'item7', 'rating', NULL, 3, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xdc8b2211c4eac464b9cad6de1e22933909a98fc7', 'item4', 'rating', NULL, 2, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x677200c1c9b2f526a547691ff548f46223ebf6b9', 'item14', 'rating', NULL, 3, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xad56eb84b74eeda5b8bd0f38b5b9bf096c2cb732', 'item14', 'rating', NULL, 5, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xb515519eac71f9d82c7069751017b98cdb1df9be', 'item5', 'rating', NULL, 2, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x1ea50f1f6b2adab30a2b70709fa78f877b55570c', 'item13', 'rating', NULL, 4, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x907844ac4ff0cffbe424e772bba405ab00a245d3', 'item12', 'rating', NULL, 4, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x462b58667fc4a84cee8ef760757d5c6bcdb6dea9', 'item13', 'rating', NULL, 3, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x315887f795a738815ddad5203e3d5dcb5c095c29', 'item0', 'rating', NULL, 4, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x5b81c3d99b1eeef7fdc34b408b0f02b12e39cdd6', 'item13', 'rating', NULL, 3, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xfff64a883c8467ba7bacd9cd8cc60ac2ea961fe2', 'item0', 'rating', NULL, 2, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xa5656b4c7f0792faef4ce7aad5a720ed60c8fdc4', 'item7', 'rating', NULL, 5, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x43f85bdca424d96e948f43cb3612488ba29a0e9d', 'item8', 'rating', NULL, 3, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x633ebe20f1bb9b4bf84e0e233904c720c152a864', 'item11', 'rating', NULL, 5, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x86d2ecb317f179b17e001edc911070c6e395af3f', 'item8', 'rating', NULL, 2, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xc492af008c25629c3b4788b2ecb03f61e9854244', 'item10', 'rating', NULL, 4, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\xc4e665f13bc29a0a1971c092adcfa22163bf23e7', 'item9', 'rating', NULL, 3, NULL, NULL, 0);
INSERT INTO public.igmc_log VALUES ('\x89995b2da869700ed9f9f463211e0927f2c3ebf4', 'item1', 'rating', 'ann', 5, 1700000000, NULL, 1);
INSERT INTO public.igmc_log VALUES ('\x89995b2da869700ed9f9f463211e0927f2c3ebf4', 'new', 'rating', 'ann', 2, NULL, NULL, 2);
INSERT INTO public.igmc_log VALUES ('\x', 'new', 'title', NULL, NULL, NULL, 'Né', 3);
INSERT INTO public.igmc_log VALUES ('\x', 'new', 'features', NULL, NULL, NULL, '{"tags": "a|b", "size": "3"}', 4);
INSERT INTO public.igmc_log VALUES ('\xf1a7aa16cf97d797a31b20752a6331293d5cffa0', '', 'user gone', NULL, NULL, NULL, NULL, 5);
INSERT INTO public.igmc_log VALUES ('\x', 'item3', 'item gone', NULL, NULL, NULL, NULL, 6);
INSERT INTO public.igmc_log VALUES ('\xf1a7aa16cf97d797a31b20752a6331293d5cffa0', 'item2', 'rating', 'user1', 1, NULL, NULL, 7);
INSERT INTO public.igmc_receipts VALUES ('\x74fb3ff0b9967987b9f82195eaa2a6a3', '\x7eb7db671d5366a3527cc99f4c08a24d');
ALTER TABLE ONLY public.igmc_head
    ADD CONSTRAINT igmc_head_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.igmc_log
    ADD CONSTRAINT igmc_log_pkey PRIMARY KEY (pseudonym, item, kind);
ALTER TABLE ONLY public.igmc_receipts
    ADD CONSTRAINT igmc_receipts_pkey PRIMARY KEY (name);
CREATE INDEX ix_igmc_log_position ON public.igmc_log USING btree ("position");
